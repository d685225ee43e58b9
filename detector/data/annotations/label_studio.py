"""Label Studio's JSON export: a list of tasks, whose regions are in per cent of the image."""

import logging
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import msgspec
import numpy as np

from detector.data.annotations.entries import Entry, Listing, Mark
from detector.data.annotations.locating import folders_for
from detector.data.annotations.parsing import read_json
from detector.data.annotations.values import label_text, number, stated_size
from detector.data.folders import IMAGE_SUFFIXES
from detector.data.wording import counted
from detector.errors import AnnotationError

log = logging.getLogger(__name__)


class _Value(msgspec.Struct):
    x: float | None = None
    y: float | None = None
    width: float | None = None
    height: float | None = None
    rotation: float | str | None = None
    points: list[tuple[float, float]] = []
    rectanglelabels: list[str] = []
    polygonlabels: list[str] = []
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


def read_file(path: Path) -> Listing:
    tasks: list[_Task] = read_json(path, list[_Task], "Label Studio's JSON export")
    folders, entries = folders_for(path), []
    for index, task in enumerate(tasks):
        if done := [each for each in task.annotations if not each.was_cancelled]:
            where = f"{path}, task {index + 1}"
            entries.append(_entry(_image_name(task, where), done[-1].result, folders, where))
    if waiting := len(tasks) - len(entries):
        log.warning("%s: left out %s that nobody has annotated.", path, counted(waiting, "task"))
    return Listing(entries)


def _image_name(task: _Task, where: str) -> str:
    """From an upload's path, a URL, or /data/local-files/?d=NAME."""
    for value in task.data.values():
        name = unquote(str(value).rpartition("?d=")[2].partition("?")[0])
        if Path(name).suffix.lower() in IMAGE_SUFFIXES:
            return name.lstrip("/")
    raise AnnotationError(f"{where} names no image in its `data`.")


def _entry(name: str, regions: list[_Region], folders: list[Path], where: str) -> Entry:
    # A plain <Rectangle> has its label in another region of the same id.
    apart = {each.id: each.value.labels for each in regions if each.type == "labels"}
    # An upload is renamed to HASH-NAME, and the user may have only the original.
    entry = Entry([name, Path(name).name.partition("-")[2]], folders)
    for count, region in enumerate(regions, start=1):
        if region.type.removesuffix("labels") in ("rectangle", "polygon"):
            place, value = f"{where}, region {count}", region.value
            entry.stated_size = stated_size(region.original_width, region.original_height, place)
            if not entry.stated_size:
                raise AnnotationError(f"{place}: original_width or original_height is missing.")
            names = value.rectanglelabels or value.polygonlabels or apart.get(region.id, ["object"])
            unit = np.divide(entry.stated_size, 100)
            entry.marks.append(_mark(value, unit, label_text("".join(names[:1])), place))
    return entry


def _mark(value: _Value, unit: np.ndarray, label: str, where: str) -> Mark:
    if value.points:
        points = [[number(each, "a point", where) for each in point] for point in value.points]
        return Mark.of_polygon((unit * points).ravel().tolist(), label, where)
    x, y, w, h = (number(getattr(value, key), key, where) for key in ("x", "y", "width", "height"))
    corners = np.array([(x, y), (x + w, y + h)]) * unit
    mark = Mark(corners.ravel().tolist(), label, where).turned(value.rotation)
    if mark.outline is None:
        return mark
    about_corner = mark.outline - mark.outline[0] + corners[0]
    return Mark.of_polygon(about_corner.ravel().tolist(), label, where)
