"""The stages that find objects of one label and about one shape."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from msgspec.structs import replace

from detector.columns import Columns
from detector.config import ClassifierName, Positive
from detector.features.window import Window
from detector.geometry.boxes import as_boxes
from detector.geometry.suppression import Overlap
from detector.model.box_regressor import BoxRegressor
from detector.model.calibration import Calibration
from detector.model.kernel_machine import KernelMachine, decide_together
from detector.model.plane import Plane
from detector.model.proposals import Generator
from detector.model.proposals.generator import Proposals
from detector.model.record import Record
from detector.model.size_prior import SizePrior

# A proposal under its generator's threshold keeps this share of its score. So at any higher
# threshold it needs no classifying, and a threshold only ever filters one and the same list.
PRUNED_SHARE = 0.25


@dataclass(frozen=True, eq=False)
class Candidates(Columns):
    """Scored windows of one image, before non-maximum suppression."""

    windows: np.ndarray  # the box of each one's object, as it was proposed
    boxes: np.ndarray  # and after box regression
    proposal_decisions: np.ndarray
    decisions: np.ndarray  # the classifier's
    scores: np.ndarray
    passed: np.ndarray  # whether it reached the generator's threshold
    vectors: np.ndarray  # of no width, unless they were asked for

    @classmethod
    def none(cls, width: int = 0) -> Self:
        numbers, vectors = np.empty(0), np.empty((0, width), np.uint8)
        return cls(as_boxes(), as_boxes(), numbers, numbers, numbers, np.empty(0, bool), vectors)


class Template(Record, frozen=True, kw_only=True):
    """A proposal generator, and the classifier that scores its proposals."""

    label: str
    generator: Generator
    classifier_name: ClassifierName
    classifier: KernelMachine | Plane
    box_regressor: BoxRegressor | None = None
    calibration: Calibration = Calibration()
    size_prior: SizePrior | None = None  # only in models that were trained in formats 1 and 2
    overlap: Overlap
    # How it was trained:
    mirrored: bool
    cost: Positive | None = None
    gamma: Positive | None = None

    @property
    def window(self) -> Window:
        return self.generator.window

    @property
    def support_vectors(self) -> int:
        return 0 if isinstance(self.classifier, Plane) else len(self.classifier.vectors)

    def classify(self, proposals: Proposals, keep_vectors: bool = False) -> Candidates:
        """Run every stage between the generator and non-maximum suppression."""
        return classify_together([self], proposals, keep_vectors)[0]

    def score(self, found: Candidates) -> Candidates:
        """Turn decisions into scores. Training fits this stage to the others' held-out output."""
        boxes, decisions, calibration = found.boxes, found.decisions, self.calibration
        if self.size_prior:
            boxes, decisions = self.size_prior.apply(boxes, decisions)
            calibration = self.size_prior.calibration
        passed = found.proposal_decisions >= self.generator.threshold
        scores = calibration.score(decisions) * np.where(passed, 1, PRUNED_SHARE)
        return Candidates(
            found.windows, boxes, found.proposal_decisions, decisions, scores, passed, found.vectors
        )

    def with_generator(self, **changes: Any) -> Self:
        """Return a copy in which these fields of the generator are changed."""
        return replace(self, generator=replace(self.generator, **changes))

    def exhaustive(self) -> Self:
        """Return a slow reference, which gives every window to the classifier."""
        return self.with_generator(
            threshold=-np.inf, low_threshold=-np.inf, peak_tolerance=np.inf, top_k=None
        )

    def check(self) -> None:
        self.generator.check()
        self.classifier.check(self.window.length)
        if self.box_regressor:
            self.box_regressor.check(self.window.length, self.generator.reports_angles)


def classify_together(
    templates: Sequence[Template], proposals: Proposals, keep_vectors: bool = False
) -> list[Candidates]:
    """Return each template's candidates from the same proposals, doing shared work once."""
    vectors, windows = proposals.extract()
    kept = vectors if keep_vectors else np.empty((len(vectors), 0), np.uint8)
    regressors = {id(r.weights): r for each in templates if (r := each.box_regressor)}
    moved = {key: each.apply(vectors, windows) for key, each in regressors.items()}
    unscored, found = (np.zeros(len(windows)), np.zeros(len(windows), bool)), []
    classifiers = tuple(each.classifier for each in templates)
    for each, decisions in zip(templates, decide_together(classifiers, vectors), strict=True):
        decisions = decisions + each.generator.weight * (proposals.decisions - decisions)
        boxes = moved[id(each.box_regressor.weights)] if each.box_regressor else windows
        found.append(
            each.score(Candidates(windows, boxes, proposals.decisions, decisions, *unscored, kept))
        )
    return found
