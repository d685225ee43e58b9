"""CVAT for images: one XML file, with boxes, ellipses and polygons inside each <image name>."""

import re
from xml.etree.ElementTree import Element

from detector.errors import AnnotationError
from detector.io.annotations.document import Document, Format
from detector.io.annotations.entries import NOT_BOXES, Entry, Listing, Shape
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
        where, shapes = f"{path}, image {index}", []
        if not (name := image.get("name")):
            raise AnnotationError(f"{where}: the attribute `name` is missing.")
        for count, element in enumerate(image, start=1):
            place = f"{where}, shape {count}"
            if element.tag in _OTHERS:
                listing.notes.append((NOT_BOXES, place))
            elif element.tag in (*_BOXES, *_PIECES):
                is_grouped = element.tag in _PIECES and element.get("group_id", "0") != "0"
                shape = _read_shape(element, place)._replace(ignored=_is_ignored(element, place))
                shapes.append((element.get("group_id") if is_grouped else None, shape))
        size = stated_size(image.get("width"), image.get("height"), where)
        # An export of a project keeps each subset's images in a folder of that name.
        subset = image.get("subset", "")
        names = [f"{subset}/{name}".lstrip("/")]
        listing.entries.append(
            Entry(names, folders, listing.merge_groups(shapes), size, split=subset)
        )
    return listing


def _is_ignored(element: Element, where: str) -> bool:
    values = {each.get("name", "").lower(): each.text for each in element.findall("attribute")}
    return any(flag(values.get(key), key, where) for key in ("difficult", "ignore", "is_crowd"))


def _read_shape(element: Element, where: str) -> Shape:
    label = label_text(element.get("label"))
    if element.tag == "polygon":
        points = [number(n, "a point", where) for n in re.split("[,;]", element.get("points", ""))]
        if len(points) % 2:
            raise AnnotationError(f"{where}: write the points as x,y;x,y;x,y.")
        return Shape.from_polygon(points, label, where)
    if element.tag == "ellipse":
        degrees = number(element.get("rotation") or 0, "rotation", where)
        return Shape.from_ellipse(numbers(element.get, "cx cy rx ry", where), degrees, label, where)
    if element.tag == "box":
        box = Shape(numbers(element.get, "xtl ytl xbr ybr", where), label, where)
        return box.rotate(element.get("rotation"))
    return Shape.from_corner(numbers(element.get, "left top width height", where), label, where)


FORMAT = Format("CVAT XML", (".xml",), lambda file: file.xml.tag == "annotations", _read)
