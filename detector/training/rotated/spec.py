"""How a template that finds objects at any angle is trained."""

import math
from dataclasses import dataclass, replace

import numpy as np
from msgspec import structs

from detector.config import Settings
from detector.errors import SettingsError
from detector.features import DEFAULT_FEATURES
from detector.features.orientations import Orientations
from detector.geometry.rotated import rotate_box_axes, rotate_boxes
from detector.geometry.suppression import Overlap
from detector.model.box_regressor import BoxRegressor
from detector.model.linear_stage import LinearStage
from detector.model.proposals import Generator, Rotated, Sliding
from detector.svm.coordinate import fit_plane, moments
from detector.svm.points import spans
from detector.training.dataset import TrainingSet
from detector.training.hyperparameters import CASCADE_STAGES, ROTATED
from detector.training.rotated.alignment import (
    Symmetry,
    align_objects,
    crop_symmetry,
)
from detector.training.sliding.spec import LinearSpec
from detector.training.sliding.windows import FINEST_CELL, BoxStatistics, crop_generators
from detector.training.spec import FitRegressor, TemplateSpec

_HEADROOM = 64  # that keeps a byte from going negative
_SLIDING_CELLS = 32  # on an object; with fewer, thin ones are lost
_STEP = 22.5  # degrees: one of HOG's directions
_FINE_STEP, _LONG = 15, 11  # for objects of more cells than this
_STRETCH_STEP, _MOST_STRETCHES = 2.7, 3


@dataclass(frozen=True, eq=False)
class RotatedSpec(LinearSpec):
    generator: Rotated

    parameters = ROTATED

    @property
    def period(self) -> float:
        return self.generator.orientations.period

    def fit_linear_stage(self, vectors: np.ndarray, signs: np.ndarray) -> LinearStage:
        """Fit it blind to the pixel grid.

        A filter is turned, but the grid is not. Weights that tell plain background by the grid
        would, a step further round, take it for the object, and crowd out every real proposal.
        """
        depth, mean = self.window.blocks[0].map.depth, moments(vectors)[0]
        keep = np.eye(depth, dtype=np.float32)
        for extractor in self.window.extractors:
            patterns = extractor.grid_patterns()
            keep[extractor.channels, extractor.channels] -= patterns.T @ patterns
        for part in spans(len(vectors), 500):
            cells = vectors[part].reshape(-1, depth) @ keep + np.float32(_HEADROOM + 0.5)
            vectors[part] = cells.reshape(-1, vectors.shape[1]).clip(0, 255)
        weights, bias = fit_plane(vectors, signs)
        bias += _HEADROOM * float(weights.sum())
        return LinearStage.rounded((weights.reshape(-1, depth) @ keep).ravel(), bias, mean)

    def fit_generator(self, linear: LinearStage, fit_regressor: FitRegressor) -> Generator:
        regressor = fit_regressor("jittered")
        cascade = (regressor,) * CASCADE_STAGES if regressor else ()
        return structs.replace(self.generator, linear=linear, regressors=cascade)

    def fit_box_regressor(self, fit_regressor: FitRegressor) -> BoxRegressor | None:
        return fit_regressor("positives")  # after the cascade, a window is about as near as those

    def jitter(
        self, truth: np.ndarray, reach: np.ndarray, random: np.random.Generator, is_crop: bool
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        quarters = random.integers(4, size=len(truth)) * (self.generator.orientations.period // 90)
        return super().jitter(rotate_box_axes(truth, quarters), reach, random, is_crop)

    def random_windows(
        self, size: tuple[int, int], count: int, random: np.random.Generator
    ) -> np.ndarray:
        boxes = super().random_windows(size, count, random)
        return rotate_boxes(boxes, random.choice(self.generator.orientations.angles, count))


def add_specs(data: TrainingSet, settings: Settings) -> TrainingSet:
    """Add a spec for each label, and give each of its objects a rotated box."""
    samples, rotation = [source.sample for source in data.sources], settings.rotation or 0
    specs: list[TemplateSpec] = []
    if data.from_crops:
        [label] = data.labels
        symmetry = crop_symmetry([s for s in samples if label in s.labels], rotation)
        for upright in crop_generators(data, settings):
            generator = _rotate_generator(upright, np.ones(1), symmetry, rotation)
            specs.append(RotatedSpec(label, generator, Overlap(), mirror_axis=symmetry.mirror_axis))
        return replace(data, specs=specs)
    samples, symmetries = align_objects(samples, data.labels, rotation)
    # A rotated window is warped out of the pixels, at a cost that grows with its cell.
    settings = structs.replace(settings, cell=settings.cell or FINEST_CELL)
    for label, symmetry in symmetries.items():
        boxes = BoxStatistics(label, samples, are_rotated=True)
        upright = boxes.generator(boxes.aspect_range, settings)
        generator = _rotate_generator(upright, boxes.aspects, symmetry, rotation)
        ranges, axis = (boxes.aspect_range, boxes.size_range), symmetry.mirror_axis
        specs.append(
            RotatedSpec(label, generator, boxes.overlap, *ranges, axis, symmetry.is_annotated)
        )
    return replace(data.with_samples(samples), specs=specs)


def _rotate_generator(
    upright: Sliding, aspects: np.ndarray, symmetry: Symmetry, rotation: float
) -> Rotated:
    """Choose angles and aspect ratios near enough together for regression to bridge them."""
    window, period = upright.window, symmetry.period
    if not window.slides:
        raise SettingsError(
            f"Rotation does not work with the features {','.join(window.features)}. "
            f"Use {','.join(DEFAULT_FEATURES)}."
        )
    coarseness = max(1.0, math.sqrt(window.object_size.prod() / _SLIDING_CELLS))
    span, is_long = min(2 * rotation, period), window.object_size.max() >= _LONG * coarseness
    count = math.ceil(span / (_FINE_STEP if is_long else _STEP))
    angles = (np.arange(count) - (count // 2 if span == period else (count - 1) / 2)) * span / count
    low, high = np.percentile(aspects / np.median(aspects), [3, 97]).clip(0.1, 10).tolist()
    count = min(int(math.log(high / low, _STRETCH_STEP)) + 1, _MOST_STRETCHES)
    return Rotated(
        window=window,
        min_size=upright.min_size,
        max_size=upright.max_size,
        levels_per_octave=math.ceil(0.75 * upright.levels_per_octave),
        orientations=Orientations(
            angles=tuple(angles.tolist()),
            stretches=tuple(np.geomspace(low, high, 2 * count + 1)[1::2].tolist()),
            stretch_range=(low, high),
            coarseness=coarseness,
            period=period,
            roundness=symmetry.roundness,
        ),
    )
