"""How a template that slides upright is trained."""

from dataclasses import dataclass, replace

import numpy as np
from msgspec import structs

from detector.config import Settings
from detector.geometry.boxes import centres, move_boxes, sizes
from detector.geometry.suppression import Overlap
from detector.model.linear_stage import LinearStage
from detector.model.proposals import Generator, Sliding
from detector.training.dataset import TrainingSet
from detector.training.hyperparameters import JITTER, MISSED_PERCENT, SLIDING, THRESHOLD_ROOM, TILT
from detector.training.sliding.sharing import share_grids, share_levels
from detector.training.sliding.windows import BoxStatistics, crop_generators, touches_edge
from detector.training.spec import FitRegressor, TemplateSpec

_HIGHEST_THRESHOLD = -0.7  # few held-out objects say little about the hard ones
_CLASSIFIED_PERCENT = 1.0  # of background windows, for curves to reach that false-alarm rate


@dataclass(frozen=True, eq=False)
class LinearSpec(TemplateSpec):
    """For the kinds whose generator is a linear SVM."""

    generator: Sliding

    def choose_thresholds(
        self, generator: Sliding, on_objects: np.ndarray, background: np.ndarray
    ) -> tuple[float, float]:
        threshold, room = -1.0, THRESHOLD_ROOM * (2 if self.is_crowded else 1)
        if len(on_objects):
            threshold = float(np.percentile(on_objects, MISSED_PERCENT)) - room
        threshold = min(threshold, _HIGHEST_THRESHOLD)
        top = np.percentile(generator.linear.decide(background), 100 - _CLASSIFIED_PERCENT)
        return threshold, min(threshold - 0.4, float(top))


class SlidingSpec(LinearSpec):
    parameters, regresses = SLIDING, False

    def fit_generator(self, linear: LinearStage, fit_regressor: FitRegressor) -> Generator:
        return structs.replace(self.generator, linear=linear)

    def jitter(
        self, truth: np.ndarray, reach: np.ndarray, random: np.random.Generator, is_crop: bool
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        shape, most = self.window.object_size, max(JITTER, 1 / self.window.cell)
        offsets = random.uniform(-most, most, (len(truth), 3)) * reach[:, None]
        size = sizes(self.generator.fit_windows(truth) if is_crop else self.fit_windows(truth))
        zooms = 2 ** (offsets[:, 2:] / self.generator.levels_per_octave)
        windows = move_boxes(truth, centres(truth) + offsets[:, :2] * size / shape, size * zooms)
        tilts = random.normal(0, TILT, len(truth)) * (reach > 0)
        return truth, windows, tilts * min(1, 3 * shape.min() / shape.max())  # less if it is long

    def fit_windows(self, boxes: np.ndarray) -> np.ndarray:
        """A tiny object lies loose in the smallest window."""
        fitted = self.generator.fit_windows(boxes)
        growth = (self.generator.min_size / sizes(fitted)[:, 1:]).clip(1, 2)
        return move_boxes(fitted, centres(fitted), sizes(fitted) * growth)

    def complete_boxes(self, boxes: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        aspect = self.window.object_width / self.window.object_height
        missing = np.maximum(sizes(boxes)[:, ::-1] * (aspect, 1 / aspect) - sizes(boxes), 0)
        before, after = touches_edge(boxes, size)
        return boxes + np.hstack([-missing * (before & ~after), missing * (after & ~before)])


def add_specs(data: TrainingSet, settings: Settings) -> TrainingSet:
    """Add a spec for each shape of each label or, for crops, for each window that might suit."""
    if data.from_crops:
        label, generators = data.labels[0], crop_generators(data, settings)
        return replace(data, specs=[SlidingSpec(label, each, Overlap()) for each in generators])
    specs = [spec for label in data.labels for spec in box_specs(label, data, settings)]
    return replace(data, specs=share_grids(share_levels(specs)))


def box_specs(label: str, data: TrainingSet, settings: Settings) -> list[TemplateSpec]:
    """Return a spec for each range of aspect ratios that the label's boxes call for."""
    boxes = BoxStatistics(label, [source.sample for source in data.sources], are_rotated=False)
    return [
        SlidingSpec(label, boxes.generator(shape, settings), boxes.overlap, shape, boxes.size_range)
        for shape in boxes.split_aspects()
    ]
