"""Held-out detections of one label, matched to the true boxes as `evaluate` matches them."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np

from detector.datasets.detections import Detections
from detector.datasets.sample import Sample
from detector.evaluation.matching import FALSE_ALARM
from detector.evaluation.outcomes import CORRECT, match_detections
from detector.training.dataset import Source
from detector.training.spec import TemplateSpec, is_annotated


class Matches(NamedTuple):
    hits: np.ndarray  # for each object: the score of the detection that found it, or −inf
    tightness: np.ndarray  # and the share of COCO's IoU thresholds at which that one is right
    false_alarms: np.ndarray  # their scores

    @classmethod
    def of_label(
        cls,
        label: str,
        found: Mapping[Source, Detections],
        by_angle: bool = False,
        counts: Callable[[Sample], np.ndarray] | None = None,
    ) -> Self:
        """Match upright boxes or, `by_angle`, rotated ones. `counts` picks among the objects."""
        parts = [_match(label, s.sample, own, by_angle, counts) for s, own in found.items()]
        return cls(*map(np.concatenate, zip(np.empty((3, 0)), *parts, strict=True)))

    @classmethod
    def of(cls, spec: TemplateSpec, found: Mapping[Source, Detections], only_own: bool) -> Self:
        """With `only_own`, the label's objects of other shapes or sizes do not count."""
        counts = (lambda sample: spec.owns(spec.boxes(sample))) if only_own else None
        return cls.of_label(spec.label, found, spec.has_true_angles, counts)

    def precisions(self) -> np.ndarray:
        """Return the precision at each object's rank, or 0. Their mean is the average precision."""
        hits, alarms = self._count_ahead(self.hits), self._count_ahead(self.false_alarms)
        return np.isfinite(self.hits) * hits / (hits + alarms)

    def recalls(self, allowed: Sequence[float]) -> np.ndarray:
        """Return each object's share of these counts of false alarms at which it is found."""
        is_found = self._count_ahead(self.false_alarms)[:, None] <= allowed
        return np.isfinite(self.hits) * is_found.mean(axis=1)

    def merits(self) -> np.ndarray:
        """Return what each object adds to the mean of average precision over COCO's thresholds."""
        return self.precisions() * self.tightness

    def _count_ahead(self, scores: np.ndarray) -> np.ndarray:
        """Return how many of the scores are at least as high as each hit's."""
        return len(scores) - np.sort(scores).searchsorted(self.hits)


def _match(
    label: str,
    sample: Sample,
    found: Detections,
    by_angle: bool,
    counts: Callable[[Sample], np.ndarray] | None,
) -> Matches:
    matched = match_detections(found, sample, [label], 0.5, by_angle)
    hits, tightness = np.full(len(sample.boxes), -np.inf), np.zeros(len(sample.boxes))
    right, wrong = matched[matched.claims >= 0], matched[matched.claims == FALSE_ALARM]
    outcomes = right.coco_outcomes if right.oriented_outcomes is None else right.oriented_outcomes
    hits[right.claims], tightness[right.claims] = right.scores, (outcomes == CORRECT).mean(axis=1)
    rows = np.flatnonzero([each == label for each in sample.labels])
    rows = rows[counts(sample)] if counts else rows
    return Matches(hits[rows], tightness[rows], wrong.scores[is_annotated(wrong.boxes, sample)])
