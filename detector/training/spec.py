"""What a template is to learn: which boxes are its objects, and which windows are background."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from msgspec import structs

from detector.datasets.sample import Sample
from detector.features.window import Window
from detector.geometry.boxes import areas, around, clip_boxes, sizes
from detector.geometry.overlap import best_ioa, best_iou
from detector.geometry.rotated import as_rotated
from detector.geometry.suppression import Overlap
from detector.model.box_regressor import BoxRegressor
from detector.model.linear_stage import LinearStage
from detector.model.proposals import Generator
from detector.training.classifiers import fit_linear_stage
from detector.training.hyperparameters import BLUR, KindParameters
from detector.training.regression import jitter_boxes

ON_A_BOX = 0.3  # IoU, above which a window is taken to show what a box holds
_MOSTLY_SEEN = 0.6  # of a cut-off object, for it to be an example

# Fits a box regressor to the "positives" or the "jittered" examples, if there are any.
FitRegressor = Callable[[str], BoxRegressor | None]


@dataclass(frozen=True, eq=False)
class TemplateSpec:
    """The objects of a label within a range of shapes and sizes, and the generator for them.

    Each kind that slides has a subclass, which says how it is trained.
    """

    label: str
    generator: Generator  # without its learned stages
    overlap: Overlap
    aspects: tuple[float, float] = (0, math.inf)  # width over height
    sizes: tuple[float, float] = (0, math.inf)  # square root of the area
    mirror_axis: int = 0  # the one of its own that a mirror image reverses
    has_true_angles: bool = False  # if not, only upright boxes can judge a detection

    parameters: ClassVar[KindParameters] = KindParameters()
    regresses: ClassVar[bool] = True  # whether its generator moves windows onto objects

    def fit_linear_stage(self, vectors: np.ndarray, signs: np.ndarray) -> LinearStage:
        """Return the linear SVM that is to slide. It may overwrite `vectors`."""
        return fit_linear_stage(vectors, signs)

    def fit_generator(self, linear: LinearStage, fit_regressor: FitRegressor) -> Generator:
        """Return the generator with its learned stages."""
        raise NotImplementedError

    def fit_box_regressor(self, fit_regressor: FitRegressor) -> BoxRegressor | None:
        """Return the regressor that corrects a classified window."""
        return fit_regressor("jittered")

    def choose_thresholds(
        self, generator: Any, on_objects: np.ndarray, background: np.ndarray
    ) -> tuple[float, float]:
        """Return its threshold and low threshold.

        Args:
            generator: the fitted one.
            on_objects: its decision on each held-out object that the classifier finds.
            background: the vectors of random windows.
        """
        raise NotImplementedError

    def jitter(
        self, truth: np.ndarray, reach: np.ndarray, random: np.random.Generator, is_crop: bool
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the true boxes, a window on each, and each window's tilt in degrees.

        At a `reach` of 1 a window is as far off as the classifier meets it; at 2, twice as far.
        """
        offsets = random.normal(0, 0.5, (len(truth), 5)) * reach[:, None]
        windows = self.fit_windows(jitter_boxes(truth, self.window.object_size, offsets))
        return truth, windows, np.zeros(len(truth))

    def sample_background(
        self, sample: Sample, expected: float, random: np.random.Generator
    ) -> np.ndarray:
        """Return about so many random windows, less those on objects."""
        boxes = self.random_windows(sample.size, round_randomly(expected, random), random)
        return boxes[self.is_background(boxes, sample)]

    def random_windows(
        self, size: tuple[int, int], count: int, random: np.random.Generator
    ) -> np.ndarray:
        """Return windows anywhere in an image, small ones more often, as a scan meets them."""
        shape, room = self.window.object_size / self.window.object_height, np.array(size)
        heights = self.generator.min_size / np.sqrt(1 - random.random(count))
        heights = heights.clip(max=min(self.generator.max_size or math.inf, *room / shape))
        extents = heights[:, None] * shape
        return around(extents / 2 + random.random(extents.shape) * (room - extents), extents)

    def fit_windows(self, boxes: np.ndarray) -> np.ndarray:
        """Return the window that suits each box."""
        return self.generator.fit_windows(boxes)

    def complete_boxes(self, boxes: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        """Continue past the image's edge the boxes that it cuts off, if the shape is known."""
        return boxes

    @property
    def period(self) -> float:
        """The degrees after which an object looks the same."""
        return 360

    @property
    def most_blur(self) -> float:
        """An object smaller than the window is enlarged, and so is seen with less detail."""
        return BLUR * max(1, self.window.object_height * self.window.cell / self.generator.min_size)

    @property
    def window(self) -> Window:
        return self.generator.window

    @property
    def is_crowded(self) -> bool:
        """Whether objects overlap their neighbours. A generator is less sure of those."""
        return self.overlap != Overlap()

    @property
    def peak_tolerance(self) -> float:
        own = self.parameters
        return own.crowded_peak_tolerance if self.is_crowded else own.peak_tolerance

    def with_window(self, **changes: Any) -> Self:
        window = structs.replace(self.window, **changes)
        return replace(self, generator=structs.replace(self.generator, window=window))

    def boxes(self, sample: Sample) -> np.ndarray:
        """Return all the boxes of its label, with angles if the generator has them."""
        return sample.boxes_of(self.label, self.generator.reports_angles)

    def owns(self, boxes: np.ndarray) -> np.ndarray:
        """Return whether each box is within its range of shapes and sizes."""
        width, height = sizes(boxes).T
        return within(width / height, self.aspects) & within(np.sqrt(width * height), self.sizes)

    def objects(self, sample: Sample) -> np.ndarray:
        """Return the boxes to learn from."""
        boxes = self.boxes(sample)
        boxes = boxes[self.owns(boxes)]
        whole = self.complete_boxes(boxes, sample.size)
        return whole[areas(boxes) >= _MOSTLY_SEEN * areas(whole)]

    def is_background(
        self, windows: np.ndarray, sample: Sample, most_iou: float | None = None
    ) -> np.ndarray:
        """Return whether each window, given as its object's box, may serve as a negative."""
        boxes, ignored = self.boxes(sample), sample.ignored_for(self.label)
        spared = np.concatenate([boxes, as_rotated(ignored)[:, : boxes.shape[1]]])
        if not len(spared):
            return np.ones(len(windows), bool)
        seen = clip_boxes(windows, sample.size)
        ideal = self.fit_windows(self.complete_boxes(spared, sample.size))
        overlaps = np.maximum(best_iou(seen, spared), best_iou(windows, ideal))
        most_iou = most_iou or self.parameters.negative_iou
        return (overlaps < most_iou) & (best_ioa(seen, ignored) <= 0.5)


def is_annotated(boxes: np.ndarray, sample: Sample) -> np.ndarray:
    """Return whether the annotations say what each box lies on. Partial ones may not."""
    if not sample.is_partial:
        return np.ones(len(boxes), bool)
    marks = np.vstack([sample.boxes, sample.rejected])
    return (best_iou(boxes, marks) > ON_A_BOX) | (best_ioa(boxes, marks) > 0.7)


def within(values: np.ndarray, bounds: tuple[float, float]) -> np.ndarray:
    return (bounds[0] <= values) & (values < bounds[1])


def round_randomly(expected: float, random: np.random.Generator) -> int:
    """Round up or down, so that the mean is `expected`."""
    return math.floor(expected + random.random())
