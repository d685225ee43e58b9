"""Why an object was missed, and what a false alarm lies on."""

import math
from collections.abc import Sequence
from enum import Enum
from functools import cached_property

import numpy as np
from msgspec.structs import replace

from detector.data.detections import Detections
from detector.data.sample import Sample
from detector.detection.detector import configured
from detector.detection.forward import forward
from detector.evaluation.matching import FALSE_ALARM
from detector.evaluation.whole_images import Evaluator
from detector.features.placed import fitted_boxes
from detector.features.pyramid import Pyramid
from detector.geometry.boxes import around, centres, sizes
from detector.geometry.overlap import iou
from detector.geometry.turned import enclosing
from detector.model.template import Candidates, Template

NEAR_IOU = 0.1  # from here up, a box is on an object rather than on background
_REGION = 2.0  # around a missed box, in its own sizes, that is scanned without the screen
_SIZE_RANGE = 1.25  # each way


class Cause(Enum):
    """Its name on the page, and what may help."""

    TOO_SMALL = "too small", "Below the sizes that are scanned. Lower --min-size."
    TOO_LARGE = "too large", "Above the sizes that are scanned. Raise --max-size."
    WRONG_LABEL = "wrong label", "Found under another label. Add examples of both, or merge them."
    BADLY_PLACED = "badly placed", "Found, but the box is off. Draw training boxes consistently."
    SUPPRESSED = "suppressed", "Lost to a stronger neighbour. Train on images as crowded as this."
    SCREENED_OUT = "screened out", "The linear screen turned it away; --exhaustive would keep it."
    LOW_SCORE = "low score", "Lower the threshold, or train on more objects like this."

    def __init__(self, words: str, advice: str) -> None:
        self.words, self.advice = words, advice


class Inquiry:
    """One image, looked at again to explain its mistakes."""

    def __init__(self, evaluator: Evaluator, sample: Sample) -> None:
        model = evaluator.detector.model
        self._evaluator, self._thresholds = evaluator, model.thresholds
        self._pixels = sample.pixels(model.needs_colour)
        sizes = evaluator.min_size, evaluator.max_size
        self._templates = configured(model, True, *sizes, evaluator.exhaustive)
        self.found = evaluator.detect(sample)
        self.judged = evaluator.judge(self.found, sample)
        is_reported = evaluator.is_reported(self.judged)
        self._mistakes = self.found[(self.judged.outcomes == FALSE_ALARM) & is_reported]

    def explain(self, box: np.ndarray, label: str) -> tuple[Cause, Detections]:
        """The likely cause of a miss, and the detection that shows it, if there is one."""
        overlaps = iou(self._evaluator.boxes(self._mistakes), box[None])[:, 0]
        is_same = self._mistakes.labels == label
        if cause := self._size_cause(box, label):
            return cause, Detections.empty()
        if len(rivals := self._mistakes[~is_same & (overlaps >= self._evaluator.iou)]):
            return Cause.WRONG_LABEL, rivals[0]
        if (is_same & (overlaps >= NEAR_IOU)).any():
            return Cause.BADLY_PLACED, self._mistakes[int(np.argmax(overlaps * is_same))]
        return self._window_cause(box, label), Detections.empty()

    def _size_cause(self, box: np.ndarray, label: str) -> Cause | None:
        ranges = [each.scales for each in self._templates if each.label == label]
        height, half_step = box[3] - box[1], 2 ** (0.5 / ranges[0].per_octave)
        if ranges[0].poses:  # whichever way it lies
            height = sizes(fitted_boxes(ranges[0].window, box[None]))[0, 1]
        if all(height * half_step < each.min_size for each in ranges):
            return Cause.TOO_SMALL
        if all(each.max_size and height > each.max_size * half_step for each in ranges):
            return Cause.TOO_LARGE
        return None

    def _window_cause(self, box: np.ndarray, label: str) -> Cause:
        own = [found for each, found in self._candidates if each.label == label]
        windows = self._on_target(own, box)
        if (windows.scores >= self._thresholds[label]).any():
            return Cause.SUPPRESSED
        if not windows.passed.any() and self._accepts_unscreened(box, label):
            return Cause.SCREENED_OUT
        return Cause.LOW_SCORE

    def _accepts_unscreened(self, box: np.ndarray, label: str) -> bool:
        """Only the surroundings are scanned, and only near the object's size: a bounded job."""
        if any(each.aligners for each in self._templates):
            return False  # aligning every window would take minutes
        left, top, right, bottom = around(centres(box), sizes(box) * _REGION).clip(0).astype(int)
        region = np.ascontiguousarray(self._pixels[top : bottom + 1, left : right + 1])
        side, own = math.sqrt(sizes(box).prod()), []
        for each in self._templates:
            height = side * math.sqrt(each.window.object_height / each.window.object_width)
            low, high = max(height / _SIZE_RANGE, each.scales.min_size), height * _SIZE_RANGE
            if each.label == label and low <= high:
                own.append(replace(each.unscreened(), scales=each.scales.limited(low, high)))
        windows = self._on_target(forward(Pyramid(region), own), box - (left, top, left, top))
        return bool((windows.scores >= self._thresholds[label]).any())

    def _on_target(self, parts: Sequence[Candidates], box: np.ndarray) -> Candidates:
        windows = Candidates.joined([Candidates.none(), *parts])
        boxes = windows.boxes if self._evaluator.oriented else enclosing(windows.boxes)
        return windows[iou(boxes, box[None])[:, 0] >= self._evaluator.iou]

    @cached_property
    def _candidates(self) -> list[tuple[Template, Candidates]]:
        found = forward(Pyramid(self._pixels), self._templates)
        return list(zip(self._templates, found, strict=True))


def under_false_alarm(
    box: np.ndarray, label: str, confused: int, sample: Sample, evaluator: Evaluator
) -> tuple[str, np.ndarray]:
    """What it lies on, in a few words, and that object's box if it is one."""
    truth, least_iou = evaluator.truth(sample), evaluator.iou
    if confused >= 0:
        return f"on {sample.labels[confused]}", truth[[confused]]
    own = iou(box[None], truth)[0] * [each == label for each in sample.labels]
    if own.max(initial=0) < min(NEAR_IOU, least_iou):
        return "background", truth[:0]
    words = "duplicate" if own.max() >= least_iou else Cause.BADLY_PLACED.words
    return words, truth[[own.argmax()]]
