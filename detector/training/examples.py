"""The windows that a template learns from, and the first pass over the images, which cuts them."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from detector.columns import Columns
from detector.config import Settings
from detector.datasets.crops import BACKGROUND
from detector.errors import DetectorError
from detector.features.placed import fitted_boxes, place
from detector.features.pyramid import Pyramid
from detector.geometry.boxes import around, as_boxes, centres, move_boxes, sizes
from detector.geometry.rotated import as_rotated, rotate_box_axes, rotate_boxes, rotation_matrices
from detector.model.box_regressor import BoxRegressor
from detector.model.screen import Screen
from detector.runtime.cluster import map_on_cluster
from detector.runtime.memory import trim_heap
from detector.runtime.progress import track
from detector.training.dataset import Kind, Source, TrainingSet
from detector.training.effort import Effort
from detector.training.regression import jittered
from detector.training.template_spec import TemplateSpec

log = logging.getLogger(__name__)


_MOST_COPIES = 16  # of one object, so that a small set trains quickly
_FEWEST_NEGATIVES = 600  # in a round, so that a handful of objects still meets varied background
_BLUR = 2.0  # copies lose up to this factor of resolution, as small objects do
_TILT = 3.0  # degrees of standard deviation
_JITTER = 0.3  # of a cell, and of a pyramid step; but at least a pixel


@dataclass(frozen=True, eq=False)
class Examples(Columns):
    vectors: np.ndarray
    groups: np.ndarray  # of each one's image
    folds: np.ndarray
    mirrored: np.ndarray
    corrections: np.ndarray  # (n, 5): from the window's box to the object's

    @classmethod
    def of(
        cls,
        source: Source,
        vectors: np.ndarray,
        mirrored: np.ndarray | bool = False,
        corrections: np.ndarray | float = 0.0,
    ) -> Self:
        count = len(vectors)
        place = np.full(count, source.group), np.full(count, source.fold)
        return cls(vectors, *place, np.full(count, mirrored), np.full((count, 5), corrections))


class Quota(NamedTuple):
    """How many windows a template takes. A fraction is a chance."""

    positives: float  # for each object
    loose: float  # for each object
    turned: float  # for each object
    background: float  # for each scene, at random
    from_crop: float  # for each negative crop
    negatives: int  # in all, for each round of mining

    @classmethod
    def of(cls, spec: TemplateSpec, sources: Sequence[Source], settings: Settings) -> Self:
        objects = max(1, sum(len(spec.objects(source.sample)) for source in sources))
        scenes = sum(source.kind is Kind.SCENE for source in sources)
        crops = max(1, sum(source.sample.labels == (BACKGROUND,) for source in sources))
        effort, kind = Effort.of(settings), spec.kind
        wanted = effort.positive_bytes / spec.window.length * kind.positive_factor
        copies = min(2 * math.ceil(wanted / objects / 2), _MOST_COPIES)
        copies_in_all = min(copies * objects, settings.max_positives)
        # Without scenes they come from mosaics, and more of those cost accuracy on crops.
        negatives = max(copies_in_all * (2 if scenes else 1), _FEWEST_NEGATIVES, 2 * scenes)
        negatives = min(negatives, settings.max_negatives // 4)
        may_turn = bool(effort.rival_loss) and not spec.aligns and settings.mirror is None
        return cls(
            positives=copies_in_all / objects,
            loose=min(kind.loose_factor * effort.loose_windows / objects, kind.most_loose_copies),
            turned=copies_in_all / objects * may_turn,
            background=negatives / max(scenes, 1),
            from_crop=min(4, settings.max_negatives / 2 / crops),
            negatives=negatives,
        )


@dataclass(frozen=True, eq=False)
class ExampleCache:
    """One template's examples so far."""

    spec: TemplateSpec
    settings: Settings
    quota: Quota
    positives: Examples
    realigned: Examples  # positives as the scan itself meets them
    loose: Examples  # positives placed further off, to teach the box regressor
    turned: Examples  # positives by quarter turns, which a recipe may take for objects too
    negatives: Examples
    background: np.ndarray  # a sample of windows as they come, before any mining
    components: int  # of a projected window: a support vector has as many bytes

    def with_negatives(self, new: Examples, screen: Screen) -> Self:
        """Past the limit the easiest make room, but never a support vector of the screen."""
        pool, limit = Examples.joined([self.negatives, new]), self.settings.max_negatives
        first = {hash(pool.vectors[row].tobytes()): row for row in reversed(range(len(pool)))}
        rows = np.sort(list(first.values()))
        if len(rows) > limit:
            hardness = screen.decide(pool.vectors)[rows]
            supports = (rows < len(self.negatives)) & (hardness > -1.1)
            rows = np.sort(rows[np.lexsort((-hardness, ~supports))[: max(limit, supports.sum())]])
        return replace(self, negatives=pool[rows])

    def without(self, *parts: str) -> Self:
        """To free their memory."""
        none: Any = self.positives[np.empty(0, int)]
        return replace(self, **dict.fromkeys(parts, none))


def extract_examples(
    data: TrainingSet, settings: Settings, batch: Sequence[TemplateSpec] = ()
) -> list[ExampleCache]:
    """Each object in several copies, and some background. A spec that lacks either is left out."""
    real = data.real
    wanted = [(spec, Quota.of(spec, real, settings)) for spec in batch or data.specs]
    cut = map_on_cluster(partial(_from_image, wanted, settings), real)
    by_spec = list(zip(*track(cut, "Cutting examples", len(real)), strict=True))
    is_small = len(data.specs) <= 4 or any(spec.window.network for spec in data.specs)
    components = Effort.of(settings).components * (2 if is_small else 1)
    caches, faults = [], []
    for spec, quota in wanted:
        positives, loose, turns, negatives = map(Examples.joined, zip(*by_spec.pop(0), strict=True))
        trim_heap()
        if len(positives) and len(negatives):
            sample = negatives.vectors[:: len(negatives) // 1500 + 1].copy()
            examples = positives, positives[:0], loose, turns, negatives, sample
            caches.append(ExampleCache(spec, settings, quota, *examples, components))
        else:
            faults.append(
                f"The images give no {'background' if len(positives) else 'whole object'} "
                f"to learn {spec.label} from. Add images, some of them without it."
            )
    if len(faults) == len(data.specs):
        raise DetectorError(faults[0])
    for fault in faults:
        log.warning("%s It is left out.", fault)
    return caches


def _from_image(
    wanted: Sequence[tuple[TemplateSpec, Quota]], settings: Settings, source: Source
) -> list[tuple[Examples, ...]]:
    pyramid = source.pyramid(spec.window for spec, _ in wanted)
    cutter = _Cutter(source, pyramid, source.random(settings.seed), settings)
    return [cutter.examples(spec, quota) for spec, quota in wanted]


@dataclass(frozen=True)
class _Cutter:
    source: Source
    pyramid: Pyramid
    random: np.random.Generator
    settings: Settings

    def examples(self, spec: TemplateSpec, quota: Quota) -> tuple[Examples, ...]:
        """The positives, the loose ones, the turned ones and the negatives."""
        sample = self.source.sample
        if self.source.kind is Kind.SCENE:
            objects = spec.objects(sample)
            # With a stream of its own, so that a rival recipe leaves the default's examples alone.
            rival = replace(self, random=self.source.random(self.settings.seed + 1))
            return (
                self._copies(spec, objects, quota.positives, reach=1),
                self._copies(spec, objects, quota.loose, reach=2),
                rival._copies(spec, objects, quota.turned, reach=1, by_quarters=True),
                self._background(spec, quota.background),
            )
        none = self._copies(spec, as_boxes(), 0, reach=1)
        if sample.labels == (BACKGROUND,):
            return (none, none, none, self._copies(spec, sample.boxes, quota.from_crop, 1))
        loose = self._copies(spec, sample.boxes, quota.loose, 2) if spec.aligns else none
        return (self._copies(spec, sample.boxes, quota.positives, 1), loose, none, none)

    def _count(self, expected: float, times: int | None = None) -> np.ndarray:
        return np.floor(expected + self.random.random(times)).astype(int)

    def _copies(
        self,
        spec: TemplateSpec,
        boxes: np.ndarray,
        each: float,
        reach: float,
        by_quarters: bool = False,
    ) -> Examples:
        """Each box as it is, then as a scan might meet it: a little off in place, size and tilt."""
        window = spec.window
        if not len(boxes) or not each:
            return Examples.of(self.source, np.empty((0, window.length), np.uint8))
        counts = self._count(each, len(boxes))
        truth = boxes.repeat(counts, axis=0)
        copy = np.arange(len(truth)) - (counts.cumsum() - counts).repeat(counts)
        mirrored = (copy % 2 == 1) & (self.settings.mirror is not False)
        is_crop, axis = self.source.kind is Kind.CROP, spec.orientation.mirror_axis
        if spec.poses:
            quarters = self.random.integers(4, size=len(truth)) * (spec.poses.period // 90)
            truth = rotate_box_axes(truth, quarters)
        if spec.aligns:
            placed = self._aligned_off(spec, truth, copy > 0, reach > 1)
            tilts = np.zeros(len(truth))
        else:
            if by_quarters:
                truth = rotate_box_axes(truth, self.random.integers(1, 4, len(truth)))
                truth = rotate_box_axes(truth, ~spec.owns(truth))  # if it is then another's shape
            placed, tilts = self._upright_off(spec, truth, (copy > 0) * reach)
        turns = rotation_matrices(tilts)
        turns[mirrored, :, axis] *= -1
        # An object smaller than the window is enlarged, and so is seen with less detail.
        coarsest = _BLUR * max(1, window.object_height * window.cell / spec.scales.min_size)
        coarsest = _BLUR if window.network else coarsest  # it has no smallest size to speak of
        blurs = coarsest ** (self.random.random(len(truth)) * (copy > 1))
        vectors = place(self.pyramid, window, placed, turns, blurs, crop=is_crop)
        corrections = BoxRegressor.corrections(as_rotated(placed), as_rotated(truth))
        corrections[mirrored, axis] *= -1
        corrections[mirrored, 4] *= -1
        return Examples.of(self.source, vectors, mirrored, corrections)

    def _upright_off(
        self, spec: TemplateSpec, truth: np.ndarray, reach: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Windows as far off as the scanner's grid leaves them, and a tilt for each."""
        window, shape = spec.window, spec.window.object_size
        jitter = max(_JITTER, 1 / window.cell)
        off = self.random.uniform(-jitter, jitter, (len(truth), 3)) * reach[:, None]
        is_crop = self.source.kind is Kind.CROP
        size = sizes(fitted_boxes(window, truth) if is_crop else spec.windows_on(truth))
        placed = move_boxes(
            truth,
            centres(truth) + off[:, :2] * size / shape,
            size * 2 ** (off[:, 2:] / self.settings.levels_per_octave),
        )
        tilts = self.random.normal(0, _TILT, len(truth)) * (reach > 0)
        return placed, tilts * min(1, 3 * shape.min() / shape.max())  # or a long one leaves its box

    def _aligned_off(
        self, spec: TemplateSpec, truth: np.ndarray, is_off: np.ndarray, is_loose: bool
    ) -> np.ndarray:
        """Windows as far off as aligning leaves them or, if loose, as the screen does."""
        spread = 1.0 if is_loose else 0.5
        off = self.random.normal(0, spread, (len(truth), 5)) * is_off[:, None]
        return spec.windows_on(jittered(truth, spec.window.object_size, off))

    def _misplaced(self, spec: TemplateSpec, objects: np.ndarray, expected: float) -> np.ndarray:
        """Parts, pairs and loose boxes. A proposer offers too few of them to learn from."""
        near = self.random.choice(objects, int(self._count(3 * expected)))
        boxes = jittered(near, spec.window.object_size, self.random.normal(0, 2.5, (len(near), 5)))
        return boxes[spec.is_background(boxes, self.source.sample)]

    def _background(self, spec: TemplateSpec, expected: float) -> Examples:
        """Windows at random, small ones more often, as a scan meets them."""
        scales, size = spec.scales, np.array(self.source.sample.size)
        shape = scales.window.object_size / scales.window.object_height
        heights = scales.min_size / np.sqrt(1 - self.random.random(int(self._count(expected))))
        heights = heights.clip(max=min(scales.max_size or math.inf, *size / shape))
        extents = heights[:, None] * shape
        boxes = around(extents / 2 + self.random.random(extents.shape) * (size - extents), extents)
        if spec.poses:
            boxes = rotate_boxes(boxes, self.random.choice(spec.poses.angles, len(boxes)))
        boxes = boxes[spec.is_background(boxes, self.source.sample)]
        if spec.window.network and len(objects := spec.objects(self.source.sample)):
            boxes = np.vstack([boxes[::2], self._misplaced(spec, objects, expected)])
        return Examples.of(self.source, place(self.pyramid, scales.window, boxes))
