"""LabelMe: one JSON file of shapes for each image."""

import math

import msgspec

from detector.errors import AnnotationError
from detector.io.annotations.document import Document, Format
from detector.io.annotations.entries import NOT_BOXES, Entry, Listing, Shape
from detector.io.annotations.locating import path_parts
from detector.io.annotations.parsing import read_json
from detector.io.annotations.values import label_text, number, stated_size

_OPEN_SHAPES = ("point", "points", "line", "linestrip")


class _Shape(msgspec.Struct):
    points: list[tuple[float, float]]
    label: str | int | None = None
    shape_type: str | None = None
    flags: dict[str, bool | None] | None = None
    difficult: bool | None = None
    group_id: int | str | None = None


class _File(msgspec.Struct, rename="camel"):
    shapes: list[_Shape] | None = None
    image_path: str | None = None
    image_width: float | None = None
    image_height: float | None = None


def _read(document: Document) -> Listing:
    content: _File = read_json(document.path, _File, "LabelMe annotations")
    listing, shapes = Listing([]), []
    for index, item in enumerate(content.shapes or ()):
        where = f"{document.path}, shapes[{index}]"
        if (item.shape_type or "").lower() in _OPEN_SHAPES:
            listing.notes.append((NOT_BOXES, where))
        else:
            shapes.append(
                (None if item.group_id == "" else item.group_id, _read_shape(item, where))
            )
    names = document.image_names(path_parts(content.image_path or ""))
    size = stated_size(content.image_width, content.image_height, str(document.path))
    listing.entries.append(
        Entry(names, document.image_folders(), listing.merge_groups(shapes), size)
    )
    return listing


def _read_shape(item: _Shape, where: str) -> Shape:
    points = [number(value, "a point", where) for point in item.points for value in point]
    if not points:
        raise AnnotationError(f"{where} has no points.")
    kind = (item.shape_type or "").lower()
    if kind == "circle":  # its centre, and a point on its rim
        x, y = points[:2]
        radius = math.dist(points[:2], points[-2:])
        points = [x - radius, y - radius, x + radius, y + radius]
    flags = item.flags or {}
    ignored = any((item.difficult, flags.get("difficult"), flags.get("ignore")))
    label = label_text(item.label)
    if label == "__ignore__":  # LabelMe's own name for a region to leave alone
        label, ignored = "", True
    shape = Shape.from_polygon(points, label, where, ignored)
    return shape._replace(outline=None) if len(points) == 4 and kind != "polygon" else shape


FORMAT = Format("LabelMe", (".json",), lambda f: "shapes" in f.keys, _read, is_per_image=True)
