"""YOLO label files: rows of `class x y width height` in fractions of the image, or polygons."""

import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import yaml

from detector.data.annotations.entries import Mark
from detector.data.annotations.locating import child_named, parent_of
from detector.data.annotations.parsing import read_lines, read_yaml
from detector.data.annotations.values import label_text, number
from detector.data.detections import Detections, outlines
from detector.errors import AnnotationError
from detector.geometry.boxes import centres, is_turned, sizes
from detector.geometry.turned import corners

log = logging.getLogger(__name__)

YAML_NAMES = ("data.yaml", "data.yml", "dataset.yaml", "dataset.yml")
CLASS_LISTS = ("classes.txt", "classes.names", "obj.names", "_darknet.labels")
_MAX_FRACTION = 2  # a box may reach past the edge, but larger numbers are pixels


@dataclass(frozen=True)
class Classes:
    """What the numbers in a label file stand for."""

    names: dict[int, str] | None  # None if nothing names them
    has_keypoints: bool = False

    @classmethod
    def from_settings(cls, settings: dict[str, Any], path: Path) -> Self:
        names = settings.get("names")
        if not names:
            log.warning("%s has no `names`, so labels are numbers.", path)
            return cls(None, "kpt_shape" in settings)
        if isinstance(names, list):
            names = {str(index): name for index, name in enumerate(names)}
        if not isinstance(names, dict) or not all(
            re.fullmatch("[0-9]{1,9}", key) and isinstance(name, str) for key, name in names.items()
        ):
            raise AnnotationError(f"{path}: write `names` as a list, such as [cat, dog].")
        labels = {int(key): label_text(name) for key, name in names.items()}
        return cls(dict(sorted(labels.items())), "kpt_shape" in settings)

    @classmethod
    def near(cls, folder: Path) -> Self:
        """From a data.yaml or a list of classes in this folder or the two above it."""
        above = parent_of(folder)
        for place in (folder, above, parent_of(above)):
            if file := child_named(place, *YAML_NAMES):
                return cls.from_settings(read_settings(file), file)
            if file := child_named(place, *CLASS_LISTS):
                return cls(dict(enumerate(label_text(line) for _, line in read_lines(file))))
        log.warning("There is no data.yaml or classes.txt near %s, so labels are numbers.", folder)
        return cls(None)

    def label(self, index: int) -> str | None:
        return str(index) if self.names is None else self.names.get(index)

    def ids(self) -> dict[str, int]:
        return {name: index for index, name in (self.names or {}).items()}


def read_settings(path: Path) -> dict[str, Any]:
    settings = read_yaml(path)
    if not isinstance(settings, dict):
        raise AnnotationError(f"{path} is not a YOLO data.yaml: it needs `names:` and `train:`.")
    return {key.strip().lower(): value for key, value in settings.items()}


def read_marks(file: Path, classes: Classes) -> Iterator[Mark]:
    for where, line in read_lines(file):
        fields = _fields(line.partition("#")[0])
        if not fields:
            continue
        index = number(fields[0], "the class", where)
        if not index.is_integer():
            raise AnnotationError(f"{where}: the class is {fields[0]}, not a whole number.")
        values = [number(field, "a coordinate", where) for field in fields[1:]]
        if len(values) == 5 or classes.has_keypoints:  # a score or keypoints follow the box
            values = values[:4]
        elif len(values) == 9:  # a score follows a turned box
            values = values[:8]
        yield _mark(values, classes.label(int(index)), where)


def as_rows(size: tuple[int, int], found: Detections, labels: Sequence[str]) -> bytes:
    """One image's label file. Turned boxes are written as their four corners, as in YOLO-OBB."""
    boxes = outlines(found)
    pairs = corners(boxes) if is_turned(boxes) else np.stack([centres(boxes), sizes(boxes)], axis=1)
    lines = (
        " ".join([str(labels.index(label)), *(f"{value:.8f}" for value in row.flat)]) + "\n"
        for label, row in zip(found.labels, pairs / size, strict=True)
    )
    return "".join(lines).encode()


def as_yaml(labels: Sequence[str]) -> bytes:
    settings = {"nc": len(labels), "names": [str(label) for label in labels]}
    return yaml.safe_dump(settings, allow_unicode=True, encoding="utf-8")


def _fields(line: str) -> list[str]:
    """A comma is a decimal mark if something else separates the values."""
    fields = [field.rstrip(",") for field in line.replace(";", " ").split()]
    return fields[0].split(",") if len(fields) == 1 else fields


def _mark(values: list[float], label: str | None, where: str) -> Mark:
    if len(values) < 4 or len(values) % 2:
        raise AnnotationError(
            f"{where} has {len(values) + 1} values. Write `class x y width height`, "
            "or the class and a polygon's points."
        )
    if max(map(abs, values)) > _MAX_FRACTION:
        raise AnnotationError(
            f"{where}: these are not fractions from 0 to 1. Divide by the image's size."
        )
    if len(values) > 4:
        return Mark.of_polygon(values, label, where)
    x, y, width, height = values
    return Mark((x - width / 2, y - height / 2, x + width / 2, y + height / 2), label, where)
