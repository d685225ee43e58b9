"""YOLO label files: rows of `class x y width height` in fractions of the image, or polygons.

Keypoints, a score and a track id may follow, and nothing in a row says so. A box with a score and
an id has as many values as a triangle, so all the rows of a set are judged together.
"""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from detector.errors import AnnotationError
from detector.io.annotations.entries import Shape
from detector.io.annotations.parsing import read_lines
from detector.io.annotations.values import number, split_fields

log = logging.getLogger(__name__)

_MAX_FRACTION = 2  # a box may reach past the edge, but larger numbers are pixels


class Row(NamedTuple):
    where: str
    class_number: int
    values: list[float]

    def to_shape(self, label: str | None) -> Shape:
        if len(self.values) < 4 or len(self.values) % 2:
            raise AnnotationError(
                f"{self.where} has {len(self.values) + 1} values. Write `class x y width height`, "
                "or the class and a polygon's points. For keypoints, add `kpt_shape` to data.yaml."
            )
        if max(map(abs, self.values)) > _MAX_FRACTION:
            raise AnnotationError(
                f"{self.where}: these are not fractions from 0 to 1. Divide by the image's size."
            )
        make = Shape.from_polygon if len(self.values) > 4 else Shape.from_centre
        return make(self.values, label, self.where)


def read_rows(file: Path) -> list[Row]:
    rows = []
    for where, line in read_lines(file):
        if fields := split_fields(line.partition("#")[0]):
            index = number(fields[0], "the class", where)
            if not index.is_integer():
                raise AnnotationError(f"{where}: the class is {fields[0]}, not a whole number.")
            values = [number(field, "a coordinate", where) for field in fields[1:]]
            rows.append(Row(where, int(index), values))
    return rows


def drop_extras(rows: Sequence[Row], has_keypoints: bool) -> None:
    """Cut each row's values down to its box or polygon."""
    longer = [row for row in rows if len(row.values) > 4]
    if not longer:
        return
    if has_keypoints or _show_keypoints(longer):
        for row in longer:
            del row.values[4:]
        return
    if _end_in_track_ids(longer):
        for row in longer:
            if _is_id(row.values[-1]):
                row.values.pop()
    lengths = {len(row.values) for row in longer}
    if len(lengths) == 1 and max(lengths) % 6 == 1:
        return  # a polygon and a score, or a box and scored keypoints: it will be refused
    if len(lengths) == 1 and max(lengths) > 9 and len(longer) > 1:
        log.warning(
            "%s: every row has as many values, and is taken for a polygon. If they are a box and "
            "keypoints, add `kpt_shape` to data.yaml.",
            longer[0].where,
        )
    scored = [r for r in longer if len(r.values) in (5, 9) or all(n % 2 for n in lengths)]
    if odd := [row for row in scored if not 0 <= row.values[-1] <= 1]:
        log.warning("%s: the last value is dropped, though it may be an angle.", odd[0].where)
    for row in scored:
        row.values.pop()


def pop_scores(rows: Sequence[Row], has_keypoints: bool) -> list[float]:
    """Cut the rows of detections down to their boxes or polygons, and return their scores."""
    scores = []
    for row in rows:
        if len(row.values) > 5 and len(row.values) % 2 == 0 and _is_id(row.values[-1]):
            row.values.pop()
        if len(row.values) < 5 or not (has_keypoints or len(row.values) % 2):
            raise AnnotationError(
                f"{row.where} has no score. Write `class x y width height score`, as Ultralytics "
                "does with `save_conf=True`."
            )
        scores.append(row.values.pop())
    drop_extras(rows, has_keypoints)
    return scores


def _show_keypoints(rows: Sequence[Row]) -> bool:
    """Tell whether the rows have keypoints: each is x, y, and a visibility of 0, 1 or 2."""
    if len({len(row.values) for row in rows}) > 1:
        return False
    flags = {value for row in rows for value in row.values[6::3]}
    has_nothing_more = len(rows[0].values) % 3 == 1
    if not (flags and flags <= {0, 1, 2} and (2 in flags or has_nothing_more)):
        return False
    log.warning(
        "%s: every third value after the box is 0, 1 or 2, so these are taken for keypoints and "
        "not for polygons. Add `kpt_shape` to data.yaml to confirm it.",
        rows[0].where,
    )
    return True


def _end_in_track_ids(rows: Sequence[Row]) -> bool:
    """Tell whether rows end in track ids. A 1 may be the image's edge, but not in all."""
    ids = [row for row in rows if _is_id(row.values[-1])]
    has_higher = any(row.values[-1] > 1 and max(row.values[:-1]) < 1.5 for row in ids)
    scored = [row for row in ids if len(row.values) in (6, 10) and row.values[-2] % 1]
    if not has_higher and len(scored) < len(rows):
        return False
    log.warning("%s: the last value, a whole number, is dropped as a track id.", ids[0].where)
    return True


def _is_id(value: float) -> bool:
    return value >= 1 and value.is_integer()
