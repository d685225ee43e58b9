"""The stages that find objects of one label and about one shape."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Self

import numpy as np
from msgspec import Meta
from msgspec.structs import replace

from detector.columns import Columns
from detector.config import ClassifierName, Positive, Share
from detector.features import DEEP
from detector.features.placed import place
from detector.features.poses import Filter
from detector.features.pyramid import Pyramid
from detector.features.scales import ScaleRange
from detector.features.window import Window
from detector.geometry.boxes import as_boxes
from detector.geometry.rotated import enclosing_boxes
from detector.geometry.suppression import Overlap
from detector.model.box_regressor import BoxRegressor
from detector.model.calibration import Calibration
from detector.model.kernel_machine import KernelMachine
from detector.model.plane import Plane
from detector.model.proposer import Proposer
from detector.model.record import Number, Record
from detector.model.screen import Budget, Screen
from detector.model.size_prior import SizePrior

# A window that the screen turns away keeps this share of its score. So at any higher threshold
# such windows need no rescoring, and a threshold only ever filters one and the same list.
SCREENED_OUT = 0.25


@dataclass(frozen=True, eq=False)
class Candidates(Columns):
    """Scored windows of one image, before suppression."""

    windows: np.ndarray  # the box of each one's object, as the window has it
    boxes: np.ndarray  # and as regression has it
    screened: np.ndarray  # the screen's decision
    decisions: np.ndarray  # the classifier's
    scores: np.ndarray
    passed: np.ndarray  # whether the screen let it through
    vectors: np.ndarray  # of no width, unless they were asked for

    @classmethod
    def none(cls, width: int = 0) -> Self:
        numbers, vectors = np.empty(0), np.empty((0, width), np.uint8)
        return cls(as_boxes(), as_boxes(), numbers, numbers, numbers, np.empty(0, bool), vectors)


class Template(Record, frozen=True, kw_only=True):
    label: str
    scales: ScaleRange
    screen: Screen
    screen_threshold: Number  # a window that the screen puts below this is marked down
    rescore_threshold: Number  # one below this goes no further
    peak_tolerance: Annotated[float, Meta(ge=0, le=1e30)]  # nor one this far below a neighbour
    budget: Budget | None = None
    aligners: Annotated[tuple[BoxRegressor, ...], Meta(max_length=4)] = ()  # if posed or deep
    proposer: Proposer | None = None  # with a network, in place of sliding the screen
    proposer_weight: Share = 0.0  # of its decision, in the classifier's
    classifier_name: ClassifierName
    classifier: KernelMachine | Plane
    box_regressor: BoxRegressor | None = None
    size_prior: SizePrior | None = None
    calibration: Calibration = Calibration()  # without the prior, which has its own
    overlap: Overlap
    # How it was trained:
    mirrored: bool
    cost: Positive | None = None
    gamma: Positive | None = None

    @property
    def window(self) -> Window:
        return self.scales.window

    @property
    def support_vectors(self) -> int:
        return 0 if isinstance(self.classifier, Plane) else len(self.classifier.vectors)

    @cached_property
    def filters(self) -> list[Filter]:
        """The screen's weights as they slide over a map, in each pose; none if they cannot."""
        return self.screen.filters(self.window, self.scales.poses)

    @cached_property
    def slid_scale(self) -> float:
        """What stands for the screen's scale in the sums of its filters."""
        return self.screen.scale * (self.filters[0].gain if self.filters else 1)

    def align(self, pyramid: Pyramid, windows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Move the screen's rough windows onto their objects. Gives their vectors there too."""
        for aligner in self.aligners:
            windows = aligner.apply(place(pyramid, self.window, windows), windows)
            if self.scales.poses:
                windows = self.scales.poses.windows_on(self.window, windows)
        return place(pyramid, self.window, windows), windows

    def upright(self, boxes: np.ndarray) -> np.ndarray:
        """The upright boxes around its objects, as the annotations would draw them."""
        return enclosing_boxes(boxes, self.scales.poses.roundness) if self.scales.poses else boxes

    def rescore(
        self, vectors: np.ndarray, windows: np.ndarray, screened: np.ndarray, keep: bool = False
    ) -> Candidates:
        """Everything between the screen and suppression. `keep` keeps the vectors too."""
        decisions = self.classifier.decide(vectors)
        if self.proposer_weight:
            decisions += self.proposer_weight * (screened - decisions)
        boxes = self.box_regressor.apply(vectors, windows) if self.box_regressor else windows
        kept = vectors if keep else np.empty((len(vectors), 0), np.uint8)
        unscored = np.zeros(len(windows)), np.zeros(len(windows), bool)
        return self.scored(Candidates(windows, boxes, screened, decisions, *unscored, kept))

    def scored(self, found: Candidates) -> Candidates:
        """The last stages, which training fits to what the earlier ones gave."""
        boxes, decisions, calibration = found.boxes, found.decisions, self.calibration
        if self.size_prior:
            boxes, decisions = self.size_prior.apply(boxes, decisions)
            calibration = self.size_prior.calibration
        passed = found.screened >= self.screen_threshold
        scores = calibration.score(decisions) * np.where(passed, 1, SCREENED_OUT)
        return Candidates(
            found.windows, boxes, found.screened, decisions, scores, passed, found.vectors
        )

    def unscreened(self) -> Self:
        """A slow reference, which gives every window to the classifier."""
        limits = {"screen_threshold": -np.inf, "rescore_threshold": -np.inf}
        return replace(self, **limits, peak_tolerance=np.inf, budget=None)

    def check(self) -> None:
        if len({DEEP in self.window.features, bool(self.window.network), bool(self.proposer)}) > 1:
            raise ValueError(f"the stages of {self.label!r} disagree on whether it has a network")
        if self.window.network:
            self.window.network.check()
        regressors = [each for each in (self.box_regressor, *self.aligners) if each]
        for stage in (self.screen, self.classifier, self.proposer, *regressors):
            if stage:
                stage.check(self.window.length)
        poses, sides = self.scales.poses, {len(each.biases) for each in regressors}
        if sides - {5 if poses else 4} or (poses and not self.window.slides):
            raise ValueError(f"the stages of {self.label!r} disagree on whether it turns")
        if self.rescore_threshold > self.screen_threshold:
            raise ValueError(f"the screen of {self.label!r} is out of range")
        if self.scales.min_size > (self.scales.max_size or np.inf):
            raise ValueError(f"the size range of {self.label!r} is empty")
