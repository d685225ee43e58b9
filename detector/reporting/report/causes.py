"""Why an object was missed, and what a false alarm lies on."""

from dataclasses import replace
from enum import Enum

import numpy as np

from detector.data.sample import Sample
from detector.detection.rescoring import Candidates
from detector.detection.scan import scan, searches_of
from detector.evaluation.judging import mistaken_label
from detector.evaluation.matching import FALSE_ALARM
from detector.evaluation.whole_images import Evaluator
from detector.geometry.boxes import around, centres, iou, sizes
from detector.geometry.detections import Detections
from detector.model.record import Model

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
    """One image, looked at again to explain its misses."""

    def __init__(
        self, evaluator: Evaluator, pixels: np.ndarray, found: Detections, outcomes: np.ndarray
    ) -> None:
        self._evaluator, self._pixels, self._model = evaluator, pixels, evaluator.detector.model
        self._threshold = self._model.threshold
        self._mistakes = found[(outcomes == FALSE_ALARM) & (found.scores >= self._threshold)]
        self._candidates: Candidates | None = None

    def explain(self, box: np.ndarray, label: str) -> tuple[Cause, Detections]:
        """The likely cause, and the detection that shows it, if there is one."""
        overlaps = iou(self._mistakes.boxes, box[None])[:, 0]
        is_same = self._mistakes.labels == label
        if cause := self._size_cause(box, label):
            return cause, Detections.empty()
        if len(rivals := self._mistakes[~is_same & (overlaps >= self._evaluator.iou)]):
            return Cause.WRONG_LABEL, rivals[0]
        if (is_same & (overlaps >= NEAR_IOU)).any():
            return Cause.BADLY_PLACED, self._mistakes[int(np.argmax(overlaps * is_same))]
        return self._window_cause(box, label), Detections.empty()

    def _size_cause(self, box: np.ndarray, label: str) -> Cause | None:
        searches = searches_of(
            self._model, "floor", self._evaluator.min_size, self._evaluator.max_size
        )
        pairs = zip(searches, self._model.templates, strict=True)
        sweeps = [search.sweep for search, template in pairs if template.label == label]
        height, half_step = box[3] - box[1], 2 ** (0.5 / sweeps[0].per_octave)
        if all(height * half_step < sweep.min_size for sweep in sweeps):
            return Cause.TOO_SMALL
        if all(sweep.max_size and height > sweep.max_size * half_step for sweep in sweeps):
            return Cause.TOO_LARGE
        return None

    def _window_cause(self, box: np.ndarray, label: str) -> Cause:
        evaluator = self._evaluator
        if self._candidates is None:
            self._candidates = scan(
                self._model,
                self._pixels,
                0,
                evaluator.min_size,
                evaluator.max_size,
                evaluator.exhaustive,
            )
        windows = self._on_target(self._model, self._candidates, box, label)
        if (windows.scores >= self._threshold).any():
            return Cause.SUPPRESSED
        if not windows.passed.any() and self._accepts_unscreened(box, label):
            return Cause.SCREENED_OUT
        return Cause.LOW_SCORE

    def _accepts_unscreened(self, box: np.ndarray, label: str) -> bool:
        own = tuple(each for each in self._model.templates if each.label == label)
        model, height = replace(self._model, templates=own), float(box[3] - box[1])
        left, top, right, bottom = around(centres(box), sizes(box) * _REGION).clip(0).astype(int)
        region = np.ascontiguousarray(self._pixels[top : bottom + 1, left : right + 1])
        smallest = max(height / _SIZE_RANGE, 1)
        found = scan(model, region, 0, smallest, smallest * _SIZE_RANGE**2, exhaustive=True)
        windows = self._on_target(model, found, box - (left, top, left, top), label)
        return bool((windows.scores >= self._threshold).any())

    def _on_target(
        self, model: Model, windows: Candidates, box: np.ndarray, label: str
    ) -> Candidates:
        is_own = np.array([each.label == label for each in model.templates])[windows.templates]
        return windows[is_own & (iou(windows.boxes, box[None])[:, 0] >= self._evaluator.iou)]


def under_false_alarm(
    box: np.ndarray, label: str, sample: Sample, least_iou: float
) -> tuple[str, np.ndarray]:
    """What it lies on, in a few words, and that object's box if it is one."""
    overlaps = iou(box[None], sample.boxes)[0]
    if (true := mistaken_label(box, label, sample, least_iou)) is not None:
        return f"on {true}", sample.boxes[[overlaps.argmax()]]
    own = overlaps * [each == label for each in sample.labels]
    if own.max(initial=0) < min(NEAR_IOU, least_iou):
        return "background", sample.boxes[:0]
    words = "duplicate" if own.max() >= least_iou else Cause.BADLY_PLACED.words
    return words, sample.boxes[[own.argmax()]]
