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
_THUMBNAIL = 128, 128


class Outline(NamedTuple):
    box: np.ndarray
    label: str
    score: float | None = None  # an annotation has none
    is_scored: bool = True

    @property
    def corners(self) -> np.ndarray:
        return corners(self.box[None])[0]


class Reason(NamedTuple):
    cause: str
    label: str
    score: float = ALWAYS
    detail: str = ""


@dataclass(frozen=True, eq=False)
class Card:
    """A false positive, or an object that is missed at thresholds above its score."""

    sample: Sample
    label: str
    score: float
    outlines: Sequence[Outline]  # its own first
    reasons: Sequence[Reason]  # the first that reaches its threshold holds
    row: int = 0  # of an object, among its image's boxes
    thumbnail: str | None = None  # its view as a URL, if the page lacks the whole photograph

    def reason(self, thresholds: Mapping[str, float]) -> Reason:
        return next(each for each in self.reasons if each.score >= thresholds[each.label])

    @property
    def view(self) -> np.ndarray:
        """The square that it shows."""
        box = self.outlines[0].box
        side = max(sizes(enclosing_boxes(box[None])).max() * _CONTEXT, 8)
        return around(centres(box), np.full(2, min(side, max(self.sample.size) * 1.05)))

    @property
    def position(self) -> str:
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


def encode_photograph(sample: Sample) -> str:
    picture = Image.fromarray(sample.pixels(colour=True))
    return _data_url(picture.resize(shown_size(sample), reducing_gap=3))


def encode_views(sample: Sample, views: Sequence[np.ndarray]) -> list[str]:
    """Return a small picture of each of these squares of the image."""
    picture, urls = Image.fromarray(sample.pixels(colour=True)), []
    for view in views:
        bounds = np.r_[np.floor(view[:2]), np.ceil(view[2:])]
        within = tuple(view - np.tile(bounds[:2], 2))
        urls.append(_data_url(picture.crop(tuple(bounds)).resize(_THUMBNAIL, box=within)))
    return urls


def _data_url(picture: Image.Image) -> str:
    picture.save(stream := io.BytesIO(), "JPEG", quality=78)
    return f"data:image/jpeg;base64,{base64.b64encode(stream.getvalue()).decode()}"
