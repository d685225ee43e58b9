"""What a detector returns."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from detector.columns import Columns
from detector.geometry.boxes import as_boxes
from detector.geometry.rotated import from_centres
from detector.io.images.files import ImageSource, read_image
from detector.visualisation.drawing import Zone, draw_boxes, label_colour

CORNERS = ("x1", "y1", "x2", "y2")
TURNED = ("cx", "cy", "width", "height", "angle")
MEASURED = ("length", "breadth")
_DIGITS = 3  # of a pixel; scores keep all of theirs


@dataclass(frozen=True, eq=False)
class Detections(Columns):
    """The objects found in one image, best first. Index it with a mask, a slice or indices.

    Args:
        boxes: (n, 4) floats `x1, y1, x2, y2`: zero-based, half-open, in the image's pixels.
        scores: (n,) floats from 0 to 1.
        labels: (n,) strings.
        turned_boxes: from a model that knows angles, (n, 5) floats `cx, cy, width, height, angle`,
            in degrees clockwise; `boxes` are then the upright ones around them. Otherwise None.
        track_ids: from a `Tracker`, (n,) integers that stay with each object. Otherwise None.
        measurements: from a `PixelSize`, (n, 2) floats `length, breadth`. Otherwise None.
        is_cut: with those, (n,) booleans: whether the image's edge cuts the object.
    """

    boxes: np.ndarray
    scores: np.ndarray
    labels: np.ndarray
    turned_boxes: np.ndarray | None = None
    track_ids: np.ndarray | None = None
    measurements: np.ndarray | None = None
    is_cut: np.ndarray | None = None

    @classmethod
    def empty(cls, are_rotated: bool = False) -> Self:
        rotated = np.empty((0, 5)) if are_rotated else None
        return cls(as_boxes(), np.empty(0), np.empty(0, str), rotated)

    @property
    def angles(self) -> np.ndarray | None:
        """The last column of `turned_boxes`."""
        return None if self.turned_boxes is None else self.turned_boxes[:, 4]

    def counts(self) -> Counter[str]:
        """Count the objects of each label. Any other label counts as 0."""
        return Counter(self.labels.tolist())

    def records(self) -> list[dict[str, Any]]:
        """Return plain values for each, under the keys of `detect --format json`."""
        keys, numbers = ["score", *CORNERS], [self.scores[:, None], self.boxes]
        if self.turned_boxes is not None:
            keys, numbers = [*keys, *TURNED], [*numbers, self.turned_boxes]
        if self.measurements is not None:
            keys, numbers = [*keys, *MEASURED], [*numbers, self.measurements]
        rows = zip(self.labels.tolist(), np.hstack(numbers).tolist(), strict=True)
        records = [{"label": label, **dict(zip(keys, row, strict=True))} for label, row in rows]
        for key, column in (("track", self.track_ids), ("cut", self.is_cut)):
            if column is not None:
                for record, value in zip(records, column.tolist(), strict=True):
                    record[key] = value
        return records

    def draw(self, image: ImageSource) -> np.ndarray:
        """Return an RGB copy of the image, with their boxes and captions.

        Args:
            image: the one that they were found in, in any form that `detect` takes.
        """
        return draw(read_image(image, colour=True), self)

    def __getitem__(self, which: int | slice | Sequence[int] | np.ndarray) -> Self:
        return super().__getitem__(np.atleast_1d(np.arange(len(self))[which]))


def rounded_records(found: Detections) -> list[dict[str, Any]]:
    """Return the records as the command line and the service write them."""
    return [
        each
        | {key: round(each[key], _DIGITS) for key in (*CORNERS, *TURNED) if key in each}
        | {key: round_length(each[key]) for key in MEASURED if key in each}
        for each in found.records()
    ]


def round_length(value: float | None) -> float | None:
    """Round to six significant digits, since a unit may be of any size."""
    return None if value is None else float(f"{value:.6g}")


def outlines(found: Detections) -> np.ndarray:
    """Return the rotated boxes if there are any, or else the upright ones, for `geometry`."""
    return found.boxes if found.turned_boxes is None else from_centres(found.turned_boxes)


def draw(
    pixels: np.ndarray,
    found: Detections,
    labels: Sequence[str] = (),
    zones: Sequence[Zone] = (),
    unit: str = "",
) -> np.ndarray:
    """Draw boxes and captions on an RGB copy. A model's `labels` get well separated colours."""
    items = [
        (box, _list_captions(record, unit), label_colour(record["label"], labels))
        for box, record in zip(outlines(found), found.records(), strict=True)
    ]
    return draw_boxes(pixels, items[::-1], zones)  # best on top


def _list_captions(record: dict[str, Any], unit: str) -> list[str]:
    """Return a detection's whole caption, and then shorter ones for where it has no room."""
    track = f"#{record['track']}" if "track" in record else ""
    name = f"{record['label']} {track}".rstrip()
    if "length" not in record:
        return [f"{record['label']} {record['score']:.2f} {track}".rstrip(), name, track or name]
    length, breadth = (
        np.format_float_positional(record[key], 3, fractional=False, trim="-") for key in MEASURED
    )
    size = "cut" if record["cut"] else f"{length}×{breadth} {unit}".rstrip()
    return [f"{name} {size}", size]
