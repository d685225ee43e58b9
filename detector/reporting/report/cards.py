"""What the report shows: mistakes, and the photographs that they were made in.

A threshold only filters one list of detections. So whatever depends on it carries a score, and is
shown while that score reaches its label's threshold.
"""

import base64
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from PIL import Image

from detector.datasets.sample import Sample
from detector.geometry.boxes import around, centres, sizes
from detector.geometry.rotated import corners, enclosing_boxes

ALWAYS = 1.0  # a score that reaches every threshold
_CONTEXT = 1.7  # a card's side, over the longer side of its box
_SIDES = 1024, 2048  # a photograph's longer side: more where its objects need it
_OBJECT_SIDE = 48


class Outline(NamedTuple):
    box: np.ndarray
    label: str
    score: float | None = None  # a marked object has none
    is_scored: bool = True

    @property
    def corners(self) -> np.ndarray:
        return corners(self.box[None])[0]


class Reason(NamedTuple):
    cause: str
    label: str
    score: float = ALWAYS


@dataclass(frozen=True, eq=False)
class Card:
    """A false alarm, or an object that is missed at thresholds above its score."""

    sample: Sample
    label: str
    score: float
    outlines: Sequence[Outline]  # its own first
    reasons: Sequence[Reason]  # the first that reaches its threshold holds

    def cause(self, thresholds: Mapping[str, float]) -> str:
        return next(each.cause for each in self.reasons if each.score >= thresholds[each.label])

    @property
    def view(self) -> np.ndarray:
        """The square that it shows."""
        box = self.outlines[0].box
        side = max(sizes(enclosing_boxes(box[None])).max() * _CONTEXT, 8)
        return around(centres(box), np.full(2, min(side, max(self.sample.size) * 1.05)))

    @property
    def place(self) -> str:
        box = self.outlines[0].box
        text = "{:.0f}×{:.0f} at {:.0f}, {:.0f}".format(
            *sizes(box), *enclosing_boxes(box[None])[0, :2]
        )
        return text + "".join(f", {round(angle)}°" for angle in box[4:])


class Photograph(NamedTuple):
    url: str
    outlines: Sequence[Outline]


def shown_size(sample: Sample) -> tuple[int, int]:
    longer, (least, most) = max(sample.size), _SIDES
    needed = _OBJECT_SIDE / np.median(sizes(sample.boxes)) if len(sample.boxes) else 0
    scale = min(np.clip(needed, least / longer, most / longer), 1)
    return max(round(sample.size[0] * scale), 1), max(round(sample.size[1] * scale), 1)


def data_url(sample: Sample) -> str:
    stream, picture = io.BytesIO(), Image.fromarray(sample.pixels(colour=True))
    picture.resize(shown_size(sample), reducing_gap=3).save(stream, "JPEG", quality=78)
    return f"data:image/jpeg;base64,{base64.b64encode(stream.getvalue()).decode()}"
