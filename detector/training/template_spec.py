"""What a template is to learn: which boxes are its objects, and which windows are background."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from msgspec import structs

from detector.config import Settings
from detector.datasets.sample import Sample
from detector.features.placed import fitted_boxes
from detector.features.poses import Poses
from detector.features.scales import ScaleRange
from detector.features.window import Window
from detector.geometry.boxes import areas, centres, clip_boxes, move_boxes, sizes
from detector.geometry.overlap import best_ioa, best_iou
from detector.geometry.rotated import as_rotated
from detector.geometry.suppression import Overlap
from detector.model.proposer import Proposer
from detector.model.size_prior import SizePrior
from detector.training.orientation import ONE_POSE, Orientation
from detector.training.pose_spec import with_poses
from detector.training.template_kinds import DEEP, POSED, UPRIGHT, TemplateKind

ON_A_BOX = 0.3  # IoU, above which a window is taken to show what a box holds
_EDGE = 1.5  # pixels: a box this near the image's edge may be cut off by it
_MOSTLY_SEEN = 0.6  # of a cut-off object, for it to be an example


@dataclass(frozen=True, eq=False)
class TemplateSpec:
    """The objects of a label that lie within a range of shapes and sizes."""

    label: str
    scales: ScaleRange
    overlap: Overlap
    aspects: tuple[float, float] = (0, math.inf)  # width over height
    sizes: tuple[float, float] = (0, math.inf)  # square root of the area
    usual_size: SizePrior | None = None  # with no pull or penalty yet
    orientation: Orientation = ONE_POSE  # if its scales have poses
    proposers: Mapping[int | None, Proposer] = field(default_factory=dict)  # by the fold left out

    @property
    def window(self) -> Window:
        return self.scales.window

    @property
    def poses(self) -> Poses | None:
        return self.scales.poses

    @property
    def kind(self) -> TemplateKind:
        return DEEP if self.window.network else POSED if self.poses else UPRIGHT

    @property
    def aligns(self) -> bool:
        """Whether its windows are moved and stretched onto objects before they are scored."""
        return self.kind is not UPRIGHT

    @property
    def is_crowded(self) -> bool:
        """Whether objects overlap their neighbours. The screen is less sure of those."""
        return self.overlap != Overlap()

    @property
    def peak_tolerance(self) -> float:
        return self.kind.crowded_peak_tolerance if self.is_crowded else self.kind.peak_tolerance

    def with_window(self, **changes: int) -> Self:
        window = structs.replace(self.window, **changes)
        return replace(self, scales=structs.replace(self.scales, window=window))

    def turning(self, aspects: np.ndarray, orientation: Orientation, settings: Settings) -> Self:
        scales = with_poses(self.scales, aspects / np.median(aspects), orientation, settings)
        return replace(self, scales=scales, orientation=orientation)

    def boxes(self, sample: Sample) -> np.ndarray:
        """All those of its label: turned ones, if it turns."""
        return sample.boxes_of(self.label, self.poses is not None)

    def owns(self, boxes: np.ndarray) -> np.ndarray:
        width, height = sizes(boxes).T
        return within(width / height, self.aspects) & within(np.sqrt(width * height), self.sizes)

    def objects(self, sample: Sample) -> np.ndarray:
        """The boxes to learn from. One that the edge cuts off is continued past it."""
        boxes = self.boxes(sample)
        boxes = boxes[self.owns(boxes)]
        whole = self._completed(boxes, sample.size)
        return whole[areas(boxes) >= _MOSTLY_SEEN * areas(whole)]

    def windows_on(self, boxes: np.ndarray) -> np.ndarray:
        """The window that suits each box. A tiny object lies loose in the smallest one."""
        if self.aligns:
            return self.poses.windows_on(self.window, boxes) if self.poses else boxes
        fitted = fitted_boxes(self.window, boxes)
        growth = (self.scales.min_size / sizes(fitted)[:, 1:]).clip(1, 2)
        return move_boxes(fitted, centres(fitted), sizes(fitted) * growth)

    def is_background(
        self, windows: np.ndarray, sample: Sample, most_iou: float | None = None
    ) -> np.ndarray:
        """Whether each window, given as its object's box, may serve as a negative."""
        boxes, ignored = self.boxes(sample), sample.ignored_for(self.label)
        spared = np.concatenate([boxes, as_rotated(ignored) if self.poses else ignored])
        if not len(spared):
            return np.ones(len(windows), bool)
        seen = clip_boxes(windows, sample.size)
        ideal = self.windows_on(self._completed(spared, sample.size))
        overlaps = np.maximum(best_iou(seen, spared), best_iou(windows, ideal))
        most_iou = most_iou or self.kind.badly_placed
        return (overlaps < most_iou) & (best_ioa(seen, ignored) <= 0.5)

    def is_known(self, windows: np.ndarray, sample: Sample) -> np.ndarray:
        """Whether the marks say what each window lies on."""
        if not sample.is_partial:
            return np.ones(len(windows), bool)
        marks = np.vstack([sample.boxes, sample.rejected])
        return (best_iou(windows, marks) > ON_A_BOX) | (best_ioa(windows, marks) > 0.7)

    def _completed(self, boxes: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        if self.aligns:
            return boxes
        aspect = self.window.object_width / self.window.object_height
        missing = np.maximum(sizes(boxes)[:, ::-1] * (aspect, 1 / aspect) - sizes(boxes), 0)
        before, after = touches_edge(boxes, size)
        return boxes + np.hstack([-missing * (before & ~after), missing * (after & ~before)])


def within(values: np.ndarray, bounds: tuple[float, float]) -> np.ndarray:
    return (bounds[0] <= values) & (values < bounds[1])


def touches_edge(boxes: np.ndarray, size: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """For each box and axis: whether it ends at the image's near edge, and at its far edge."""
    return np.abs(boxes[:, :2]) <= _EDGE, np.abs(boxes[:, 2:] - size) <= _EDGE
