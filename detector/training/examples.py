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
from detector.features.pyramid import Pyramid
from detector.features.warping import warp_windows
from detector.geometry.rotated import as_rotated, rotation_matrices
from detector.model.box_regressor import BoxRegressor
from detector.model.kernel_machine import KernelMachine
from detector.model.plane import Plane
from detector.runtime.cluster import map_on_cluster
from detector.runtime.memory import trim_heap
from detector.runtime.progress import track
from detector.training.dataset import Role, Source, TrainingSet
from detector.training.hyperparameters import (
    CROP_POSITIVE_FACTOR,
    EFFORTS,
    FEWEST_NEGATIVES,
    MOST_COPIES,
)
from detector.training.spec import TemplateSpec

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Examples(Columns):
    """Feature vectors, and where each came from."""

    vectors: np.ndarray
    groups: np.ndarray  # of near-copies, to which its image belongs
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
        origin = np.full(count, source.group), np.full(count, source.fold)
        return cls(vectors, *origin, np.full(count, mirrored), np.full((count, 5), corrections))


class Quota(NamedTuple):
    """How many windows a template takes. A fraction is a chance."""

    positives: float  # for each object
    jittered: float  # for each object
    background: float  # for each scene, at random
    from_crop: float  # for each negative crop
    negatives: int  # in all, for each round of mining

    @classmethod
    def of(cls, spec: TemplateSpec, sources: Sequence[Source], settings: Settings) -> Self:
        objects = max(1, sum(len(spec.objects(source.sample)) for source in sources))
        scenes = sum(source.role is Role.SCENE for source in sources)
        crops = max(1, sum(source.sample.labels == (BACKGROUND,) for source in sources))
        effort, own = EFFORTS[settings.effort], spec.parameters
        wanted = effort.positive_bytes / spec.window.length
        if scenes and any(source.role is Role.CROP for source in sources):
            wanted *= CROP_POSITIVE_FACTOR
        copies = min(2 * math.ceil(wanted / objects / 2), MOST_COPIES)
        copies_in_all = min(copies * objects, settings.max_positives)
        # Without scenes they come from mosaics, and more of those cost accuracy on crops.
        negatives = max(copies_in_all * (2 if scenes else 1), FEWEST_NEGATIVES, 2 * scenes)
        negatives = min(negatives, settings.max_negatives // 4)
        jittered = own.jittered_factor * effort.jittered_windows / objects
        return cls(
            positives=copies_in_all / objects,
            jittered=min(jittered, own.most_jittered_copies),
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
    latent: Examples  # positives as the generator itself proposes them
    jittered: Examples  # positives placed further off, to teach box regression
    negatives: Examples
    background: np.ndarray  # a sample of windows as they come, before any mining
    components: int  # of a projected window: a support vector has as many bytes

    def with_negatives(self, new: Examples, classifier: KernelMachine | Plane) -> Self:
        """Add negatives. Past the limit the easiest make room, but never a support vector."""
        pool, limit = Examples.joined([self.negatives, new]), self.settings.max_negatives
        first = {hash(pool.vectors[row].tobytes()): row for row in reversed(range(len(pool)))}
        rows = np.sort(list(first.values()))
        if len(rows) > limit:
            hardness = classifier.decide(pool.vectors)[rows]
            supports = (rows < len(self.negatives)) & (hardness > -1.1)
            rows = np.sort(rows[np.lexsort((-hardness, ~supports))[: max(limit, supports.sum())]])
        return replace(self, negatives=pool[rows])

    def without(self, *parts: str) -> Self:
        """Empty these parts, to free their memory."""
        none: Any = self.positives[np.empty(0, int)]
        return replace(self, **dict.fromkeys(parts, none))


def extract_examples(
    data: TrainingSet, settings: Settings, batch: Sequence[TemplateSpec] = ()
) -> list[ExampleCache]:
    """Cut copies of each object, and some background. A spec that lacks either is left out."""
    real = data.real
    wanted = [(spec, Quota.of(spec, real, settings)) for spec in batch or data.specs]
    cut = map_on_cluster(partial(_cut_image, wanted, settings), real)
    by_spec = list(zip(*track(cut, "Cutting examples", len(real)), strict=True))
    components = EFFORTS[settings.effort].components * (2 if len(data.specs) <= 4 else 1)
    caches, faults = [], []
    for spec, quota in wanted:
        positives, jittered, negatives = map(Examples.joined, zip(*by_spec.pop(0), strict=True))
        trim_heap()
        if len(positives) and len(negatives):
            sample = negatives.vectors[:: len(negatives) // 1500 + 1].copy()
            examples = positives, positives[:0], jittered, negatives, sample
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


def _cut_image(
    wanted: Sequence[tuple[TemplateSpec, Quota]], settings: Settings, source: Source
) -> list[tuple[Examples, Examples, Examples]]:
    """Return each spec's positives, jittered positives and negatives in one image."""
    pyramid, sample = source.pyramid(spec.window for spec, _ in wanted), source.sample
    random, results = source.random(settings.seed), []
    for spec, quota in wanted:
        copy = partial(_copy_boxes, source, pyramid, random, settings.mirror is not False, spec)
        none = Examples.of(source, np.empty((0, spec.window.length), np.uint8))
        if source.role is Role.SCENE:
            objects = spec.objects(sample)
            positives, jittered = copy(objects, quota.positives), copy(objects, quota.jittered, 2)
            boxes = spec.sample_background(sample, quota.background, random)
            negatives = Examples.of(source, warp_windows(pyramid, spec.window, boxes))
            results.append((positives, jittered, negatives))
        elif sample.labels == (BACKGROUND,):
            results.append((none, none, copy(sample.boxes, quota.from_crop)))
        else:  # a crop's box is no evidence of where the object ends
            jittered = copy(sample.boxes, quota.jittered, 2) if spec.regresses else none
            results.append((copy(sample.boxes, quota.positives), jittered, none))
    return results


def _copy_boxes(
    source: Source,
    pyramid: Pyramid,
    random: np.random.Generator,
    may_mirror: bool,
    spec: TemplateSpec,
    boxes: np.ndarray,
    copies: float,
    reach: float = 1,
) -> Examples:
    """Cut each box as it is, then as a scan might meet it: shifted, tilted, mirrored or blurred."""
    counts = np.floor(copies + random.random(len(boxes))).astype(int)
    truth, is_crop = boxes.repeat(counts, axis=0), source.role is Role.CROP
    if not len(truth):
        return Examples.of(source, np.empty((0, spec.window.length), np.uint8))
    number = np.arange(len(truth)) - (counts.cumsum() - counts).repeat(counts)
    truth, windows, tilts = spec.jitter(truth, (number > 0) * reach, random, is_crop)
    mirrored, transforms = (number % 2 == 1) & may_mirror, rotation_matrices(tilts)
    transforms[mirrored, :, spec.mirror_axis] *= -1
    blurs = spec.most_blur ** (random.random(len(truth)) * (number > 1))
    vectors = warp_windows(pyramid, spec.window, windows, transforms, blurs, is_crop=is_crop)
    corrections = BoxRegressor.corrections(as_rotated(windows), as_rotated(truth))
    corrections[np.ix_(mirrored, [spec.mirror_axis, 4])] *= -1
    return Examples.of(source, vectors, mirrored, corrections)
