"""Pascal VOC: one XML file for each image.

Corners are taken as written, which is how labelImg and most other tools mean them. The original
challenge counted from 1, so its boxes begin one pixel late here.
"""

import math
from collections.abc import Sequence
from xml.etree.ElementTree import Element

from detector.errors import AnnotationError
from detector.io.annotations.document import Document, Format
from detector.io.annotations.entries import Entry, Listing, Shape
from detector.io.annotations.locating import parent_of, path_parts
from detector.io.annotations.values import flag, label_text, number, stated_size

CORNERS = ("xmin", "ymin", "xmax", "ymax")
TURNED = ("cx", "cy", "w", "h", "angle")


def _read(document: Document) -> Listing:
    root, where = document.xml, str(document.path)
    items = enumerate(root.iter("object"), start=1)
    shapes = [_read_shape(item, f"{where}, object {index}") for index, item in items]
    names = document.image_names(path_parts(root.findtext("filename", "").strip())[-1:])
    names.append(root.findtext("path", "").strip())
    folders = [*document.image_folders(), parent_of(document.root)]
    size = stated_size(root.findtext("size/width"), root.findtext("size/height"), where)
    return Listing([Entry(names, folders, shapes, size)])


def _read_shape(item: Element, where: str) -> Shape:
    def numbers(box: Element, tags: Sequence[str]) -> list[float]:
        return [number(box.findtext(tag), f"<{tag}>", where) for tag in tags]

    label, box = label_text(item.findtext("name")), item.find("bndbox")
    difficult = flag(item.findtext("difficult"), "<difficult>", where)
    if (rotated := item.find("robndbox")) is not None:  # roLabelImg's, in radians
        shape = Shape.from_centre(numbers(rotated, TURNED[:4]), label, where)._replace(
            ignored=difficult
        )
        shape = shape.rotate(rotated.findtext("angle"), math.degrees(1))
        return shape if box is None else shape.tighten(numbers(box, CORNERS))
    if box is None:
        raise AnnotationError(f"{where}: <bndbox> is missing.")
    attributes = {
        each.findtext("name", "").strip().lower(): each.findtext("value")
        for each in item.findall("attributes/attribute")
    }
    return Shape(numbers(box, CORNERS), label, where, difficult).rotate(attributes.get("rotation"))


FORMAT = Format("Pascal VOC", (".xml",), lambda f: f.xml.tag == "annotation", _read, True)
