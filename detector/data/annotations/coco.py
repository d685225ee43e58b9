"""COCO JSON: lists of images, categories and annotations, joined by ids."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias

import msgspec

from detector.data.annotations.entries import Entry, Listing, Mark, enclosing
from detector.data.annotations.locating import folders_for
from detector.data.annotations.parsing import read_json
from detector.data.annotations.values import flag, label_text, number, stated_size
from detector.data.wording import counted, first_few
from detector.errors import AnnotationError

log = logging.getLogger(__name__)

Id: TypeAlias = int | str


class _Image(msgspec.Struct):
    id: Id
    file_name: str
    width: float | None = None
    height: float | None = None


class _Category(msgspec.Struct):
    id: Id
    name: str | int


class _Annotation(msgspec.Struct):
    image_id: Id
    category_id: Id | None = None
    bbox: list[float] | None = None
    segmentation: msgspec.Raw = msgspec.Raw(b"[]")  # most of a large file, and seldom needed
    iscrowd: bool | int | str | None = None
    ignore: bool | int | str | None = None


class _File(msgspec.Struct):
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category] | None = None


def read_file(path: Path) -> Listing:
    content: _File = read_json(path, _File, "COCO annotations")
    names = _category_names(content, path)
    marks = defaultdict(list)  # by image id as text, since scripts mix 7 and "7"
    for index, item in enumerate(content.annotations):
        where = f"{path}, annotations[{index}]"
        ignored = flag(item.iscrowd, "iscrowd", where) or flag(item.ignore, "ignore", where)
        label = names.get(str(item.category_id))
        marks[str(item.image_id)].append(Mark(_corners(item, where), label, where, ignored))

    files = defaultdict(set)
    for image in content.images:
        files[str(image.id)].add(image.file_name)
    if orphans := [mark.where for key in marks if key not in files for mark in marks[key]]:
        boxes = counted(len(orphans), "box")
        log.warning("Left out for an unlisted image_id (%s): %s", boxes, first_few(orphans, "; "))

    folders = folders_for(path)
    entries = []
    for (key, name), image in {(str(i.id), i.file_name): i for i in content.images}.items():
        size = stated_size(image.width, image.height, f"{path}, image {key}")
        entry = Entry([name.strip()], folders, marks[key], size, image_id=image.id)
        if len(files[key]) > 1:
            entry.fault = f"{name} shares the id {key} with another image in {path}. Renumber it."
        entries.append(entry)
    ids = {name: int(key) for key, name in names.items() if key.isdecimal() and len(key) < 20}
    return Listing(entries, ids)


def _category_names(content: _File, path: Path) -> dict[str, str]:
    if not content.categories:
        ids = (item.category_id for item in content.annotations)
        return {str(key): "object" if key is None else str(key) for key in ids}
    names: dict[str, str] = {}
    for category in content.categories:
        name = label_text(category.name)
        if (earlier := names.setdefault(str(category.id), name)) != name:
            raise AnnotationError(
                f"{path}: the categories {earlier!r} and {name!r} share the id {category.id}. "
                "Give each its own."
            )
    return names


def _corners(item: _Annotation, where: str) -> Sequence[float]:
    if item.bbox:
        if len(item.bbox) != 4:
            raise AnnotationError(f"{where}: bbox must be [x, y, width, height].")
        x, y, width, height = (number(value, "bbox", where) for value in item.bbox)
        return x, y, x + width, y + height
    try:
        polygons = msgspec.json.decode(item.segmentation, type=list[list[float]])
    except msgspec.DecodeError:
        polygons = []
    points = [number(value, "segmentation", where) for polygon in polygons for value in polygon]
    if not points or len(points) % 2:
        raise AnnotationError(f"{where} has neither a bbox nor a polygon.")
    return enclosing(points)
