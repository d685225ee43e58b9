"""dlib's imglab XML: one file, with <box top left width height> inside each <image file>."""

from xml.etree.ElementTree import Element

from detector.errors import AnnotationError
from detector.io.annotations.document import Document, Format
from detector.io.annotations.entries import Coordinates, Entry, Listing, Shape
from detector.io.annotations.locating import folders_for
from detector.io.annotations.values import flag, label_text, numbers, stated_size


def _read(document: Document) -> Listing:
    root, path = document.xml, document.path
    folders = folders_for(path)
    # Labels are optional, since dlib's own detector knows only one kind of object.
    default = None if any(map(_label, root.iter("box"))) else "object"
    entries = []
    for index, image in enumerate(root.iter("image"), start=1):
        where = f"{path}, image {index}"
        if not (name := image.get("file")):
            raise AnnotationError(f"{where}: the attribute `file` is missing.")
        boxes = enumerate(image.findall("box"), start=1)
        shapes = [_read_shape(box, default, f"{where}, box {count}") for count, box in boxes]
        size = stated_size(image.get("width"), image.get("height"), where)
        # dlib pays no heed to EXIF.
        entries.append(
            Entry([_repair_text(name)], folders, shapes, size, Coordinates.STORED_PIXELS)
        )
    return Listing(entries)


def _label(box: Element) -> str:
    return label_text(_repair_text(box.findtext("label", "")))


def _repair_text(text: str) -> str:
    """Decode text again: dlib declares Latin-1, and then writes the UTF-8 that it was given."""
    try:
        return text.encode("latin-1").decode("utf-8")
    except UnicodeError:
        return text


def _read_shape(box: Element, default: str | None, where: str) -> Shape:
    x, y, width, height = numbers(box.get, "left top width height", where)
    ignored = any(flag(box.get(key), key, where) for key in ("ignore", "difficult"))
    return Shape((x, y, x + width, y + height), _label(box) or default, where, ignored)


FORMAT = Format("dlib XML", (".xml",), lambda file: file.xml.tag == "dataset", _read)
