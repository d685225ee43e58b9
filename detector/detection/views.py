"""The ways to make an image more like the training images: by resizing, and by balancing."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import cv2
import numpy as np

from detector.datasets.detections import Detections
from detector.errors import SettingsError
from detector.features.pyramid import Pyramid
from detector.features.statistics import sample_colours
from detector.geometry.boxes import clip_boxes
from detector.geometry.regions import Bounds
from detector.geometry.rotated import from_centres, stretch_boxes, to_centres
from detector.io.images.pixels import check_size
from detector.model.domain import Domain

Scale: TypeAlias = tuple[float, float]  # objects' width and height, over those in training
GivenScale: TypeAlias = float | Sequence[float] | str | None

EVIDENT = 0.3  # the lowest score that is evidence for a view; above `PRUNED_SHARE`
CONVINCING = 0.4  # evidence
_PRIOR_COUNT = 25  # of convincing detections, so that the mean of a few hardly matters
_SAME_SIDE = 0.02
_SCALES = (0.01, 100)  # that may be given
LEAST_SCALE = 0.2  # that is tried: an image that is smaller still shows too little
_GAIN_STEP = 0.05  # of the log, so that the frames of a video have the same few views
_MOST_GAIN = 8
# A wrong tint can raise scores, as when it makes pale cells redder. So the balanced view's evidence
# counts double if few pixels have the known light, and half otherwise.
_SAME_LIGHT, _SOME_PIXELS, _BALANCED_WEIGHT = 0.1, 0.15, 2.0
_SETTLING_IMAGES = 5


class View(NamedTuple):
    scale: Scale = (1.0, 1.0)
    gains: tuple[float, ...] = ()  # on red, green and blue, if it balances the light

    def size(self, size: tuple[int, int]) -> tuple[int, int]:
        """Return the size of an image in this view."""
        return max(round(size[0] / self.scale[0]), 1), max(round(size[1] / self.scale[1]), 1)

    def open(self, pixels: np.ndarray, within: Bounds | None = None) -> Pyramid:
        """Return an image in this view. `within` is in the image's own pixels."""
        own = pixels.shape[1], pixels.shape[0]
        if (size := self.size(own)) != own:
            check_size(*size, f"the image at a scale of {name_scale(self.scale)}")
            how = cv2.INTER_AREA if math.prod(size) < math.prod(own) else cv2.INTER_CUBIC
            pixels = cv2.resize(pixels, size, interpolation=how)
        if self.gains:
            pixels = cv2.multiply(pixels, np.array([*self.gains, 0]))
        return Pyramid(pixels, within=within and tuple(np.divide(within, self.scale * 2).tolist()))

    def restore(self, found: Detections, size: tuple[int, int]) -> Detections:
        """Move detections from this view to the pixels of an image of that size."""
        if self.size(size) == size:
            return found
        factors, rows = np.divide(size, self.size(size)), found.turned_boxes
        rows = None if rows is None else to_centres(stretch_boxes(from_centres(rows), factors))
        boxes = clip_boxes(stretch_boxes(found.boxes, factors), size)
        return replace(found, boxes=boxes, turned_boxes=rows)


Views: TypeAlias = tuple[View, ...]
Settled: TypeAlias = Mapping[Views, View]


def list_views(domain: Domain | None, pixels: np.ndarray, scale: Scale | None) -> dict[View, float]:
    """Return the views that are worth trying, the plainest first, each with its prior weight."""
    size = pixels.shape[1], pixels.shape[0]
    scales, lights = [scale] if scale else _list_scales(domain, size), _list_gains(domain, pixels)
    return {View(each, gains): weight for gains, weight in lights.items() for each in scales}


def _list_scales(domain: Domain | None, size: tuple[int, int]) -> list[Scale]:
    """Return the scales to try. 1 is among them, since a larger image may show a wider scene."""
    scales = [(1.0, 1.0)]
    if domain:
        x, y = np.divide(size, domain.usual_size).tolist()
        is_cut = min(abs(x - 1), abs(y - 1)) < _SAME_SIDE  # or stretched, along the other side
        if not (domain.knows_area(size) or is_cut):
            scales.append((math.sqrt(x * y),) * 2)
        if not domain.knows_shape(size):
            scales.append((x, y))
    return [each for each in scales if min(each) >= LEAST_SCALE]


def _list_gains(domain: Domain | None, pixels: np.ndarray) -> dict[tuple[float, ...], float]:
    """Return the gains to try, with their weights.

    The unbalanced image is always tried, since a large object can pass for a change of light.
    """
    if not domain:
        return {(): 1}
    colours = sample_colours(pixels)
    if domain.knows_light(light := domain.estimate_light(colours)):
        return {(): 1}
    known = domain.nearest_light(light)
    gains = np.exp(np.round((known - light) / _GAIN_STEP) * _GAIN_STEP).clip(max=_MOST_GAIN)
    is_unchanged = np.abs(colours - known[:, None]).max(axis=0) < _SAME_LIGHT
    weight = _BALANCED_WEIGHT ** (-1 if is_unchanged.mean() > _SOME_PIXELS else 1)
    return {(): 1, tuple(gains.tolist()): weight}


def weigh_evidence(scores: np.ndarray) -> float:
    """Return how convincing some detections are. One with a score of 0.8 gives about 0.4.

    Each adds the fourth power of its score. The sum is then weighed by their mean, or else
    hundreds of doubtful detections on a magnified texture would outweigh a few dozen sure ones.
    """
    powers = scores[scores >= EVIDENT] ** 4
    mean = (powers.sum() + _PRIOR_COUNT * CONVINCING) / (len(powers) + _PRIOR_COUNT)
    return float(powers.sum() * (mean / CONVINCING) ** 4)


class Settling:
    """Lets the frames of a video agree on a view, so that later ones need try no other.

    Attributes:
        settled: the view that was chosen, from each set of them. It is replaced, never changed.
    """

    def __init__(self) -> None:
        self.settled: Settled = {}
        self._evidence: dict[Views, list[list[float]]] = defaultdict(list)

    def update(self, evidence: Mapping[View, float]) -> None:
        """Take the evidence for each view of an image. One that shows no object has no say."""
        views = tuple(evidence)
        if len(views) > 1 and views not in self.settled and max(evidence.values()) >= CONVINCING:
            self._evidence[views].append(list(evidence.values()))
            if len(self._evidence[views]) == _SETTLING_IMAGES:
                totals = np.sum(self._evidence.pop(views), axis=0)
                self.settled = {**self.settled, views: views[totals.argmax()]}


def read_scale(given: GivenScale) -> Scale | None:
    """Read a factor, or one for width and one for height. `auto` gives None."""
    parts = re.split("[x×]", given.strip().lower()) if isinstance(given, str) else given
    if parts is None or (isinstance(given, str) and parts == ["auto"]):
        return None
    try:
        if isinstance(given, str):
            parts = [each.replace(",", ".") for each in np.ravel(parts) if each]
        x, y = np.broadcast_to(np.array(parts, float), 2).tolist()
    except (TypeError, ValueError, OverflowError):
        x = y = math.nan
    if not all(_SCALES[0] <= each <= _SCALES[1] for each in (x, y)):
        raise SettingsError(
            f"The scale is {given!r:.40}. Give auto, or how many times as large objects are as in "
            f"training, from {_SCALES[0]} to {_SCALES[1]}: such as 2, or 3x1.5 if stretched."
        )
    return x, y


def name_scale(scale: Scale) -> str:
    """Write a scale as `read_scale` takes it."""
    return "x".join(dict.fromkeys(f"{each:.3g}" for each in scale))


def describe_views(views: Counter[View]) -> list[str]:
    """Say at which scales the images or frames were scanned, and how many were balanced."""
    scales, total, lines = Counter[str](), views.total(), []
    for view, count in views.items():
        scales[name_scale(view.scale)] += count
    if scales.keys() - {"1"}:
        shown = [f"{name} for {count:,}" for name, count in scales.most_common(3)]
        used = ", ".join(shown) + ", …" * (len(scales) > 3) if len(scales) > 1 else min(scales)
        lines.append(f"Scale used: {used}. Objects are that many times as large as in training.")
    if balanced := sum(count for view, count in views.items() if view.gains):
        lines.append(f"Balanced an unfamiliar light in {balanced:,} of {total:,} images or frames.")
    return lines
