"""The causes of a miss that only the model's own stages show, from a second scan of the image."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from detector.datasets.sample import Sample
from detector.detection.forward import forward, score_boxes
from detector.detection.search import Search
from detector.detection.suppression import suppress
from detector.evaluation.whole_images import Evaluator
from detector.geometry.overlap import find_overlaps
from detector.model.template import Candidates, Template
from detector.reporting.report.cards import Reason
from detector.reporting.report.causes import NOT_PROPOSED, SUPPRESSED, TOO_LARGE, TOO_SMALL

_FAIR_IOU = 0.5  # a window so close shows that the generator saw the object, whatever IoU is asked
_MOST_OBJECTS = 256  # of one label in one image


def explain_misses(
    search: Search, evaluator: Evaluator, sample: Sample, rows: Sequence[int]
) -> dict[int, list[Reason]]:
    """Return reasons for these objects. Each has the score that its remedy would give."""
    reasons: dict[int, list[Reason]] = defaultdict(list)
    if rows:
        image = _ScannedImage(search, evaluator, sample)
        for label in {sample.labels[row] for row in rows}:
            own = np.array([row for row in rows if sample.labels[row] == label][:_MOST_OBJECTS])
            for find in (image.find_unscanned, image.find_suppressed, image.find_unproposed):
                for row, reason in find(label, own):
                    reasons[row].append(reason)
    return reasons


class _ScannedImage:
    """An image and its annotations, in the view that detection kept."""

    def __init__(self, search: Search, evaluator: Evaluator, sample: Sample) -> None:
        model, pixels = search.model, search.read(sample.image)
        self._view = search.choose_view(pixels)
        self._pyramid, templates = self._view.open(pixels), search.templates(self._view)
        sample = sample.resized(self._pyramid.pixels)
        self._search, self._evaluator, self._sample = search, evaluator, sample
        candidates = forward(self._pyramid, templates)
        self._found = list(zip(templates, candidates, strict=True))
        # Before the refiner: what that takes from a score is not suppression.
        kept = suppress(candidates, templates, 0, model.cross_class_iou, sample.size)
        self._kept_scores = evaluator.match_detections(kept, sample).object_scores(sample)

    def find_suppressed(self, label: str, rows: np.ndarray) -> Iterator[tuple[int, Reason]]:
        """Yield the objects that had a better window than the one that survived."""
        own = (pair for pair in self._found if pair[0].label == label)
        best = np.max([self._score_objects(*pair, self._evaluator.iou) for pair in own], axis=0)
        for row in rows[best[rows] > self._kept_scores[rows].clip(0)]:
            yield row, Reason(SUPPRESSED, label, best[row])

    def find_unscanned(self, label: str, rows: np.ndarray) -> Iterator[tuple[int, Reason]]:
        """Yield the objects of a size that is not scanned, scored by a window laid on each."""
        if not len(rows := rows[~self._is_in_range(label)[rows]]):
            return
        for template in (each for each, _ in self._found if each.label == label):
            boxes = self._boxes(template)[rows]
            scores = score_boxes(self._pyramid, template, boxes).scores
            heights = template.generator.heights(boxes)
            for row, score, height in zip(rows, scores, heights, strict=True):
                own = height * self._view.scale[1]
                if height < template.generator.min_size:
                    yield row, Reason(TOO_SMALL, label, score, f"--min-size {own:.3g}")
                else:
                    yield row, Reason(TOO_LARGE, label, score, f"--max-size {math.ceil(own)}")

    def find_unproposed(self, label: str, rows: np.ndarray) -> Iterator[tuple[int, Reason]]:
        """Yield the objects that the generator passed over, scored as if it had not."""
        own = [pair for pair in self._found if pair[0].label == label]
        least = min(self._evaluator.iou, _FAIR_IOU)
        proposed = np.max([self._score_objects(t, c[c.passed], least) for t, c in own], axis=0)
        rows = rows[(proposed[rows] == 0) & self._is_in_range(label)[rows]]
        if len(rows) and not self._search.exhaustive:
            laid = (
                score_boxes(self._pyramid, t.exhaustive(), self._boxes(t)[rows]) for t, _ in own
            )
            for row, score in zip(rows, np.max([c.scores for c in laid], axis=0), strict=True):
                yield row, Reason(NOT_PROPOSED, label, score)

    def _is_in_range(self, label: str) -> np.ndarray:
        """Return whether any template of the label scans each object's size."""
        own = [(t.generator, self._boxes(t)) for t, _ in self._found if t.label == label]
        return np.any([each.reaches(boxes, each.size_tolerance) for each, boxes in own], axis=0)

    def _boxes(self, template: Template) -> np.ndarray:
        return self._sample.outlines if template.generator.reports_angles else self._sample.boxes

    def _score_objects(self, template: Template, found: Candidates, least_iou: float) -> np.ndarray:
        """Return each object's best score, of the windows that overlap it more than any other."""
        truth, boxes = self._evaluator.truth(self._sample), found.boxes
        if not self._evaluator.oriented:
            boxes = template.generator.upright_boxes(boxes)
        pairs, best = find_overlaps(boxes, truth), np.zeros(len(truth))
        is_closest = pairs.iou >= pairs.largest(pairs.iou, len(boxes)).clip(least_iou)[pairs.first]
        np.maximum.at(best, pairs.second[is_closest], found.scores[pairs.first[is_closest]])
        return best
