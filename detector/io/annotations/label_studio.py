"""Label Studio's JSON and JSON-MIN: a list of tasks, whose regions are in per cent of the image."""

import logging
import re
from collections import Counter
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import msgspec
import numpy as np

from detector.errors import AnnotationError
from detector.io.annotations.document import Document, Format
from detector.io.annotations.entries import NOT_BOXES, Entry, Listing, Shape
from detector.io.annotations.locating import folders_for, is_image_name
from detector.io.annotations.parsing import read_json
from detector.io.annotations.values import label_text, number, numbers, stated_size
from detector.wording import counted, first_few

log = logging.getLogger(__name__)

_UPLOAD = re.compile(r"upload/(?:\d+/)?[0-9a-f]{8,32}-(.+)")  # the user may have only the original
_GEOMETRY = ("x", "y", "width", "height", "radiusX", "radiusY", "rotation", "points")


class _Value(msgspec.Struct):
    x: float | None = None
    y: float | None = None
    width: float | None = None
    height: float | None = None
    radiusX: float | None = None
    radiusY: float | None = None
    rotation: float | str | None = None
    points: list[tuple[float, float]] = []
    rectanglelabels: list[str] = []
    polygonlabels: list[str] = []
    ellipselabels: list[str] = []
    labels: list[str] = []


class _Region(msgspec.Struct):
    type: str = ""
    id: str | int | None = None
    to_name: str = ""
    item_index: int | None = None  # in a list of images
    value: _Value = msgspec.field(default_factory=_Value)
    original_width: float | None = None
    original_height: float | None = None


class _Annotation(msgspec.Struct):
    result: list[_Region] = []
    was_cancelled: bool = False
    created_at: str | None = None


class _Task(msgspec.Struct):
    data: dict[str, Any]
    annotations: list[_Annotation] = []
    completions: list[_Annotation] = []  # their name before version 1


def _recognises(document: Document) -> bool:
    first = document.first
    return not document.keys and (isinstance(first.get("data"), dict) or "annotator" in first)


def _read(document: Document) -> Listing:
    path, what = document.path, "Label Studio's JSON export"
    if isinstance(document.first.get("data"), dict):
        tasks: list[_Task] = read_json(path, list[_Task], what)
    else:
        tasks = _convert_json_min(read_json(path, list[dict[str, Any]], what), path)
    newest = {}
    for index, task in enumerate(tasks):
        if done := [a for a in task.annotations or task.completions if not a.was_cancelled]:
            newest[index] = max(reversed(done), key=lambda each: each.created_at or "").result
    if waiting := len(tasks) - len(newest):
        log.warning("%s: left out %s that nobody has annotated.", path, counted(waiting, "task"))
    in_use = {region.to_name for regions in newest.values() for region in regions}
    folders, listing = folders_for(path), Listing([])
    for index, regions in newest.items():
        where = f"{path}, task {index + 1}"
        names = _image_names(tasks[index], where)
        entries = {key: Entry([n, *_UPLOAD.findall(n)], folders) for key, n in names.items()}
        _add_regions(listing, entries, regions, where)
        # Of several images, some may be shown only for reference.
        listing.entries += [e for key, e in entries.items() if len(names) == 1 or key[0] in in_use]
    return listing


def _convert_json_min(rows: list[dict[str, Any]], path: Path) -> list[_Task]:
    """Gather the rows, one for each annotation, into tasks."""
    tasks: dict[object, dict[str, Any]] = {}
    for index, row in enumerate(rows):
        key = (repr(row.get("id", index)), *filter(is_image_name, map(str, row.values())))
        task = tasks.setdefault(key, {"data": row, "annotations": []})
        if (regions := _merge_controls(row)) or row.get("annotator"):
            task["annotations"].append({"result": regions, "created_at": row.get("created_at")})
    try:
        return msgspec.convert(list(tasks.values()), list[_Task], strict=False)
    except msgspec.ValidationError as error:
        raise AnnotationError(f"{path} is not Label Studio's JSON-MIN: {error}.") from error


def _merge_controls(row: dict[str, Any]) -> list[dict[str, Any]]:
    """Return a row's regions. Each control, such as a label or a choice, repeats their geometry."""
    values: dict[tuple[str, int], dict[str, Any]] = {}
    for control in (cell for cell in row.values() if isinstance(cell, list)):
        repeats: Counter[str] = Counter()
        for value in (item for item in control if isinstance(item, dict)):
            repeats[geometry := repr([value.get(key) for key in _GEOMETRY])] += 1
            values.setdefault((geometry, repeats[geometry]), {}).update(value)
    kinds = {"rle": "brush", "points": "polygon", "radiusX": "ellipse", "height": "rectangle"}
    return [
        each | {"value": each, "type": next((kinds[k] for k in kinds if k in each), "keypoint")}
        for each in values.values()
        if {"x", *kinds} & set(each)
    ]


def _image_names(task: _Task, where: str) -> dict[tuple[str, int], str]:
    """Return the images by key and index, from uploads, URLs or /data/local-files/?d=NAME."""
    names = {}
    for key, cell in task.data.items():
        for index, value in enumerate(cell if isinstance(cell, list) else [cell]):
            name = unquote(str(value).rpartition("?d=")[2].partition("?")[0])
            if is_image_name(name):
                names[key, index] = name.lstrip("/")
    if not names:
        raise AnnotationError(f"{where} names no image in its `data`.")
    first, name = next(iter(names.items()))  # another key may repeat the name of its file
    return {
        key: each for key, each in names.items() if key[0] == first[0] or not name.endswith(each)
    }


def _add_regions(
    listing: Listing, entries: dict[tuple[str, int], Entry], regions: list[_Region], where: str
) -> None:
    # A plain <Rectangle> has its label in another region of the same id.
    apart = {each.id: each.value.labels for each in regions if each.type == "labels"}
    for count, region in enumerate(regions, start=1):
        place, value = f"{where}, region {count}", region.value
        kind = region.type.removesuffix("labels")
        if kind in ("brush", "bitmask", "magicwand"):
            entry = _find_entry(entries, region, place)
            entry.fault = f"{place}: {entry.names[0]} has a brush mask. Export it as COCO."
        elif kind in ("keypoint", "vector"):
            listing.notes.append((NOT_BOXES, place))
        elif kind in ("rectangle", "polygon", "ellipse"):
            entry = _find_entry(entries, region, place)
            entry.stated_size = stated_size(region.original_width, region.original_height, place)
            if not entry.stated_size:
                raise AnnotationError(f"{place}: original_width or original_height is missing.")
            names = value.rectanglelabels or value.polygonlabels or value.ellipselabels
            names = names or value.labels or apart.get(region.id, ["object"])
            unit = np.divide(entry.stated_size, 100)
            entry.shapes.append(_read_shape(value, unit, label_text("".join(names[:1])), place))


def _find_entry(entries: dict[tuple[str, int], Entry], region: _Region, where: str) -> Entry:
    key = next(iter(entries)) if len(entries) == 1 else (region.to_name, region.item_index or 0)
    if key not in entries:
        raise AnnotationError(
            f"{where} could be on any of {first_few([e.names[0] for e in entries.values()])}. "
            "Export JSON, not JSON-MIN, and name each <Image> after its key in the data."
        )
    return entries[key]


def _read_shape(value: _Value, unit: np.ndarray, label: str, where: str) -> Shape:
    def scale(keys: str) -> np.ndarray:
        return np.reshape(numbers(lambda key: getattr(value, key), keys, where), (2, 2)) * unit

    if value.points:
        points = [[number(each, "a point", where) for each in point] for point in value.points]
        return Shape.from_polygon((unit * points).ravel().tolist(), label, where)
    if value.radiusX is not None:
        values = scale("x y radiusX radiusY").ravel().tolist()
        return Shape.from_ellipse(
            values, number(value.rotation or 0, "rotation", where), label, where
        )
    corners = scale("x y width height").cumsum(axis=0)
    shape = Shape(corners.ravel().tolist(), label, where).rotate(value.rotation)
    if shape.outline is None:
        return shape
    about_corner = shape.outline - shape.outline[0] + corners[0]
    return Shape.from_polygon(about_corner.ravel().tolist(), label, where)


FORMAT = Format("Label Studio", (".json",), _recognises, _read)
