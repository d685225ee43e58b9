"""What one recipe made of the held-out images."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from detector.detection.rescoring import Candidates
from detector.detection.suppression import merge
from detector.evaluation.average_precision import average_precision
from detector.evaluation.matching import FALSE_ALARM, IGNORED, match
from detector.geometry.overlap import nearest
from detector.model.parts import Calibration, SizePrior
from detector.training.calibration import PRIOR, calibrate
from detector.training.examples import Examples
from detector.training.holdout import Windows
from detector.training.learner import Recipe
from detector.training.mining import MARGIN
from detector.training.sources import Source
from detector.training.target import Target

_CLEAR = 0.1  # IoU: a window that overlaps an object more is a near miss, not a plain mistake


class Scored(NamedTuple):
    """The shortlist of one image, after each stage."""

    source: Source
    windows: Windows
    screened: np.ndarray
    decisions: np.ndarray
    boxes: np.ndarray

    def candidates(self, template: int, scores: np.ndarray, cut: float) -> Candidates:
        templates = np.full(len(scores), template)
        return Candidates(templates, self.boxes, scores, self.decisions, self.screened >= cut)


@dataclass(frozen=True, eq=False)
class Outcome:
    target: Target
    recipe: Recipe
    images: tuple[Scored, ...] = ()

    def with_prior(self, prior: SizePrior) -> "Outcome":
        moved = ((image, *prior.apply(image.boxes, image.decisions)) for image in self.images)
        images = tuple(image._replace(boxes=b, decisions=d) for image, b, d in moved)
        return replace(self, recipe=self.recipe._replace(size_prior=prior), images=images)

    @cached_property
    def objects(self) -> int:
        boxes = (self.target.labelled(image.source.sample) for image in self.images)
        return sum(int(self.target.owns(each).sum()) for each in boxes)

    @cached_property
    def calibration(self) -> Calibration:
        return calibrate(*self._at_half)

    @cached_property
    def merit(self) -> float:
        """AP50 and AP75, with an F1 of soft counts, which still tells perfect recipes apart."""
        if not self.objects:
            return 0.0
        decisions, correct = self._at_half
        chances = self.calibration.score(decisions)
        soft_f1 = 2 * chances[correct].sum() / (chances.sum() + self.objects)
        ap50 = average_precision(decisions, correct, self.objects)
        ap75 = average_precision(*self._judged(0.75), self.objects)
        return 0.5 * ap50 + 0.25 * ap75 + 0.25 * soft_f1

    def screened_objects(self, least_score: float) -> Iterator[float]:
        """For each object that the classifier accepts, the highest cut that would keep it."""
        for image in self.images:
            truth = self.target.labelled(image.source.sample)
            near = nearest(image.boxes, truth)
            finds = (near.iou >= 0.5) & (self.calibration.score(image.decisions) >= least_score)
            cuts = np.full(len(truth), -np.inf)
            np.maximum.at(cuts, near.which[finds], image.screened[finds])
            yield from cuts[np.isfinite(cuts) & self.target.owns(truth)]

    def mistakes(self, most: int) -> Examples:
        """Background that the classifier did not clearly reject: the hardest negatives of all.

        Near misses are spared: learning against them would lower the calibrated scores of objects.
        """
        parts, strengths = [], []
        for source, windows, _, decisions, _ in self.images:
            is_clear = self.target.is_background(windows.boxes, source.sample, _CLEAR)
            wrong = is_clear & (decisions > MARGIN)
            parts.append(Examples.of(source, windows.vectors[wrong]))
            strengths.append(decisions[wrong])
        return Examples.joined(parts)[np.argsort(-np.concatenate(strengths), kind="stable")[:most]]

    @cached_property
    def _detections(self) -> list[Candidates]:
        return [
            merge(
                image.candidates(0, PRIOR.score(image.decisions), cut=MARGIN),
                groups=[0],
                overlaps=[self.target.overlap],
                threshold=0,
                size=image.source.sample.size,
            )
            for image in self.images
        ]

    @cached_property
    def _at_half(self) -> tuple[np.ndarray, np.ndarray]:
        return self._judged(0.5)

    def _judged(self, least_iou: float) -> tuple[np.ndarray, np.ndarray]:
        """The decision of each detection, and whether it is right."""
        decisions, correct = [np.empty(0)], [np.empty(0, bool)]
        for found, image in zip(self._detections, self.images, strict=True):
            sample = image.source.sample
            truth = self.target.labelled(sample)
            claims = match(found.boxes, truth, self.target.ignored(sample), least_iou)
            counts = ~np.isin(claims, [IGNORED, *np.flatnonzero(~self.target.owns(truth))])
            decisions.append(found.decisions[counts])
            correct.append(claims[counts] != FALSE_ALARM)
        return np.concatenate(decisions), np.concatenate(correct)
