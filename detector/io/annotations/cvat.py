"""CVAT for images: one XML file, with boxes, ellipses and polygons inside each <image name>."""

import re
from xml.etree.ElementTree import Element

from detector.errors import AnnotationError
from detector.io.annotations.document import Document, Format
from detector.io.annotations.entries import NOT_BOXES, Entry, Listing, Mark
from detector.io.annotations.locating import folders_for
from detector.io.annotations.values import flag, label_text, number, numbers, stated_size

_BOXES = ("box", "ellipse")
_PIECES = ("polygon", "mask")
_OTHERS = ("polyline", "points", "cuboid", "skeleton")


def _read(document: Document) -> Listing:
    root, path = document.xml, document.path
    if root.find("track") is not None:
        raise AnnotationError(f"{path} is CVAT for video. Export it as CVAT for images.")
    folders, listing = folders_for(path), Listing([])
    for index, image in enumerate(root.findall("image"), start=1):
        where, marks = f"{path}, image {index}", []
        if not (name := image.get("name")):
            raise AnnotationError(f"{where}: the attribute `name` is missing.")
        for count, shape in enumerate(image, start=1):
            place = f"{where}, shape {count}"
            if shape.tag in _OTHERS:
                listing.notes.append((NOT_BOXES, place))
            elif shape.tag in (*_BOXES, *_PIECES):
                is_grouped = shape.tag in _PIECES and shape.get("group_id", "0") != "0"
                mark = _read_shape(shape, place)._replace(ignored=_is_ignored(shape, place))
                marks.append((shape.get("group_id") if is_grouped else None, mark))
        size = stated_size(image.get("width"), image.get("height"), where)
        # An export of a project keeps each subset's images in a folder of that name.
        subset = image.get("subset", "")
        names = [f"{subset}/{name}".lstrip("/")]
        listing.entries.append(
            Entry(names, folders, listing.merge_groups(marks), size, split=subset)
        )
    return listing


def _is_ignored(shape: Element, where: str) -> bool:
    values = {each.get("name", "").lower(): each.text for each in shape.findall("attribute")}
    return any(flag(values.get(key), key, where) for key in ("difficult", "ignore", "is_crowd"))


def _read_shape(shape: Element, where: str) -> Mark:
    label = label_text(shape.get("label"))
    if shape.tag == "polygon":
        points = [number(n, "a point", where) for n in re.split("[,;]", shape.get("points", ""))]
        if len(points) % 2:
            raise AnnotationError(f"{where}: write the points as x,y;x,y;x,y.")
        return Mark.of_polygon(points, label, where)
    if shape.tag == "ellipse":
        degrees = number(shape.get("rotation") or 0, "rotation", where)
        return Mark.from_ellipse(numbers(shape.get, "cx cy rx ry", where), degrees, label, where)
    if shape.tag == "box":
        box = Mark(numbers(shape.get, "xtl ytl xbr ybr", where), label, where)
        return box.rotate(shape.get("rotation"))
    return Mark.from_corner(numbers(shape.get, "left top width height", where), label, where)


FORMAT = Format("CVAT XML", (".xml",), lambda file: file.xml.tag == "annotations", _read)
