"""LabelMe: one JSON file of shapes for each image."""

import logging
import math
from collections.abc import Iterable
from pathlib import Path

import msgspec

from detector.data.annotations.entries import Entry, Listing, Mark
from detector.data.annotations.locating import folders_near, path_parts
from detector.data.annotations.parsing import read_json
from detector.data.annotations.values import label_text, number, stated_size
from detector.data.wording import counted, first_few
from detector.errors import AnnotationError

log = logging.getLogger(__name__)

_OPEN_SHAPES = ("point", "points", "line", "linestrip")


class _Shape(msgspec.Struct):
    points: list[tuple[float, float]]
    label: str | int | None = None
    shape_type: str | None = None
    flags: dict[str, bool | None] | None = None
    difficult: bool | None = None


class _File(msgspec.Struct, rename="camel"):
    shapes: list[_Shape] | None = None
    image_path: str | None = None
    image_width: float | None = None
    image_height: float | None = None


def read_files(files: Iterable[Path], folder: Path) -> Listing:
    """The JSON files under `folder`. Those without `shapes` are passed over."""
    entries, open_shapes = [], []
    for file in files:
        content = read_json(file, _File | list[msgspec.Raw], "LabelMe annotations")
        if not isinstance(content, _File) or content.shapes is None:
            continue
        marks = []
        for index, shape in enumerate(content.shapes):
            where = f"{file}, shapes[{index}]"
            if (shape.shape_type or "").lower() in _OPEN_SHAPES:
                open_shapes.append(where)
            else:
                marks.append(_mark(shape, where))
        own = file.relative_to(folder).with_suffix("")
        written = own.parent.joinpath(*path_parts(content.image_path or ""))
        # Files get renamed in pairs, so the JSON's own name outranks the imagePath inside it.
        names = [written] if written.stem == own.name else [own, written]
        size = stated_size(content.image_width, content.image_height, str(file))
        folders = list(dict.fromkeys([folder, *folders_near(file.parent)]))
        entries.append(Entry([name.as_posix() for name in names], folders, marks, size))
    if open_shapes:
        shapes = counted(len(open_shapes), "shape")
        log.warning("Points and lines are not boxes (%s): %s", shapes, first_few(open_shapes, "; "))
    return Listing(entries)


def _mark(shape: _Shape, where: str) -> Mark:
    points = [number(value, "a point", where) for point in shape.points for value in point]
    if not points:
        raise AnnotationError(f"{where} has no points.")
    kind = (shape.shape_type or "").lower()
    if kind == "circle":  # its centre, and a point on its rim
        x, y = points[:2]
        radius = math.dist(points[:2], points[-2:])
        points = [x - radius, y - radius, x + radius, y + radius]
    flags = shape.flags or {}
    ignored = any((shape.difficult, flags.get("difficult"), flags.get("ignore")))
    label = label_text(shape.label)
    if label == "__ignore__":  # LabelMe's own name for a region to leave alone
        label, ignored = "", True
    mark = Mark.of_polygon(points, label, where, ignored)
    return mark._replace(outline=None) if len(points) == 4 and kind != "polygon" else mark
