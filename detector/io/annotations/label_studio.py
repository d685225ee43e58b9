"""Label Studio's JSON and JSON-MIN: a list of tasks, whose regions are in per cent of the image."""

import logging
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import msgspec
import numpy as np

from detector.errors import AnnotationError
from detector.io.annotations.document import Document, Format
from detector.io.annotations.entries import NOT_BOXES, Entry, Listing, Mark
from detector.io.annotations.locating import folders_for, is_image_name
from detector.io.annotations.parsing import read_json
from detector.io.annotations.values import label_text, number, stated_size
from detector.wording import counted

log = logging.getLogger(__name__)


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
    value: _Value = msgspec.field(default_factory=_Value)
    original_width: float | None = None
    original_height: float | None = None


class _Annotation(msgspec.Struct):
    result: list[_Region] = []
    was_cancelled: bool = False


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
        tasks = [_as_task(row, path) for row in read_json(path, list[dict[str, Any]], what)]
    folders, listing = folders_for(path), Listing([])
    for index, task in enumerate(tasks):
        if done := [
            each for each in task.annotations or task.completions if not each.was_cancelled
        ]:
            where = f"{path}, task {index + 1}"
            _add(listing, _image_name(task, where), done[-1].result, folders, where)
    if waiting := len(tasks) - len(listing.entries):
        log.warning("%s: left out %s that nobody has annotated.", path, counted(waiting, "task"))
    return listing


def _as_task(row: dict[str, Any], path: Path) -> _Task:
    """From JSON-MIN, which lists the values of the regions under the name of their control."""
    values = [item for cell in row.values() if isinstance(cell, list) for item in cell]
    sizes = ("original_width", "original_height")
    result = [
        {"value": each, "type": "brush" * ("rle" in each)} | {key: each.get(key) for key in sizes}
        for each in values
        if isinstance(each, dict)
    ]
    try:
        done = [{"result": result}] if row.get("annotator") or result else []
        return msgspec.convert({"data": row, "annotations": done}, _Task, strict=False)
    except msgspec.ValidationError as error:
        raise AnnotationError(f"{path} is not Label Studio's JSON-MIN: {error}.") from error


def _image_name(task: _Task, where: str) -> str:
    """From an upload's path, a URL, or /data/local-files/?d=NAME."""
    for value in task.data.values():
        name = unquote(str(value).rpartition("?d=")[2].partition("?")[0])
        if is_image_name(name):
            return name.lstrip("/")
    raise AnnotationError(f"{where} names no image in its `data`.")


def _add(
    listing: Listing, name: str, regions: list[_Region], folders: list[Path], where: str
) -> None:
    # A plain <Rectangle> has its label in another region of the same id.
    apart = {each.id: each.value.labels for each in regions if each.type == "labels"}
    # An upload is renamed to HASH-NAME, and the user may have only the original.
    listing.entries.append(entry := Entry([name, Path(name).name.partition("-")[2]], folders))
    for count, region in enumerate(regions, start=1):
        place, value = f"{where}, region {count}", region.value
        kind = region.type.removesuffix("labels") if region.type else _kind(value)
        if kind in ("brush", "bitmask"):
            entry.fault = f"{place}: {name} has a brush mask, which is not read. Export it as COCO."
        elif kind in ("keypoint", "vector"):
            listing.notes.append((NOT_BOXES, place))
        elif kind in ("rectangle", "polygon", "ellipse"):
            entry.stated_size = stated_size(region.original_width, region.original_height, place)
            if not entry.stated_size:
                raise AnnotationError(f"{place}: original_width or original_height is missing.")
            names = value.rectanglelabels or value.polygonlabels or value.ellipselabels
            names = names or value.labels or apart.get(region.id, ["object"])
            unit = np.divide(entry.stated_size, 100)
            entry.marks.append(_mark(value, unit, label_text("".join(names[:1])), place))


def _kind(value: _Value) -> str:
    if value.points or value.radiusX or value.height:
        return "polygon"  # or any other shape with an area, which `_mark` tells apart
    return "keypoint" if value.x is not None else ""


def _mark(value: _Value, unit: np.ndarray, label: str, where: str) -> Mark:
    def scaled(*keys: str) -> np.ndarray:
        return np.reshape([number(getattr(value, key), key, where) for key in keys], (2, 2)) * unit

    if value.points:
        points = [[number(each, "a point", where) for each in point] for point in value.points]
        return Mark.of_polygon((unit * points).ravel().tolist(), label, where)
    if value.radiusX is not None:
        values = scaled("x", "y", "radiusX", "radiusY").ravel().tolist()
        return Mark.of_ellipse(values, number(value.rotation or 0, "rotation", where), label, where)
    corners = scaled("x", "y", "width", "height").cumsum(axis=0)
    mark = Mark(corners.ravel().tolist(), label, where).turned(value.rotation)
    if mark.outline is None:
        return mark
    about_corner = mark.outline - mark.outline[0] + corners[0]
    return Mark.of_polygon(about_corner.ravel().tolist(), label, where)


FORMAT = Format("Label Studio", (".json",), _recognises, _read)
