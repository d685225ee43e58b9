"""CVAT for images: one XML file, with boxes, ellipses and polygons inside each <image name>."""

import re
from pathlib import Path
from xml.etree.ElementTree import Element

from detector.data.annotations.entries import Entry, Listing, Mark
from detector.data.annotations.locating import folders_for
from detector.data.annotations.values import label_text, number, stated_size
from detector.errors import AnnotationError

_SHAPES = ("box", "ellipse", "polygon", "mask")


def read_tree(root: Element, path: Path) -> Listing:
    if root.find("track") is not None:
        raise AnnotationError(f"{path} is CVAT for video. Export it as CVAT for images.")
    folders, entries = folders_for(path), []
    for index, image in enumerate(root.findall("image"), start=1):
        where = f"{path}, image {index}"
        if not (name := image.get("name")):
            raise AnnotationError(f"{where}: the attribute `name` is missing.")
        shapes = enumerate((each for each in image if each.tag in _SHAPES), start=1)
        marks = [_mark(shape, f"{where}, shape {count}") for count, shape in shapes]
        size = stated_size(image.get("width"), image.get("height"), where)
        # An export of a project keeps each subset's images in a folder of that name.
        entries.append(
            Entry([f"{image.get('subset', '')}/{name}".lstrip("/")], folders, marks, size)
        )
    return Listing(entries)


def _mark(shape: Element, where: str) -> Mark:
    def numbers(*keys: str) -> list[float]:
        return [number(shape.get(key), key, where) for key in keys]

    label = label_text(shape.get("label"))
    if shape.tag == "polygon":
        points = [number(n, "a point", where) for n in re.split("[,;]", shape.get("points", ""))]
        if len(points) % 2:
            raise AnnotationError(f"{where}: write the points as x,y;x,y;x,y.")
        return Mark.of_polygon(points, label, where)
    if shape.tag == "box":
        corners = numbers("xtl", "ytl", "xbr", "ybr")
    elif shape.tag == "ellipse":
        x, y, across, down = numbers("cx", "cy", "rx", "ry")
        corners = [x - across, y - down, x + across, y + down]
    else:
        x, y, width, height = numbers("left", "top", "width", "height")
        corners = [x, y, x + width, y + height]
    return Mark(corners, label, where).turned(shape.get("rotation"))
