"""Windows to learn from, and the first pass over the images, which cuts them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np

from detector.config import Settings
from detector.data.crops import BACKGROUND
from detector.features.placed import fitted_boxes, place
from detector.features.pyramid import Pyramid
from detector.geometry.boxes import around, as_boxes, centres, sizes
from detector.model.parts import BoxFit
from detector.training.sources import Kind, Source
from detector.training.target import Target

_POSITIVE_BYTES = 9_000_000  # few objects, and small windows, are copied more often
_MOST_COPIES = 16
_LOOSE_WINDOWS = 3000
_TILT = math.radians(3)  # standard deviation
_JITTER = 0.3  # of a cell, and of a pyramid step; but at least a pixel


@dataclass(frozen=True, eq=False)
class Examples:
    """A table of windows."""

    vectors: np.ndarray
    sources: np.ndarray  # the index of each one's image
    folds: np.ndarray
    mirrored: np.ndarray
    corrections: np.ndarray  # (n, 4): from the window's box to the object's

    @classmethod
    def of(
        cls,
        source: Source,
        vectors: np.ndarray,
        mirrored: np.ndarray | bool = False,
        corrections: np.ndarray | float = 0.0,
    ) -> "Examples":
        count = len(vectors)
        place = np.full(count, source.index), np.full(count, source.fold)
        return cls(vectors, *place, np.full(count, mirrored), np.full((count, 4), corrections))

    @classmethod
    def joined(cls, parts: Sequence["Examples"]) -> "Examples":
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))

    def __len__(self) -> int:
        return len(self.vectors)

    def __getitem__(self, which: np.ndarray | slice) -> "Examples":
        return Examples(*(column[which] for column in vars(self).values()))


class Quota(NamedTuple):
    """How many windows a target takes. A fraction is a chance."""

    positives: float  # for each object
    loose: float  # for each object: placed further off, to teach the box fit
    background: float  # for each scene, at random
    from_crop: float  # for each negative crop
    negatives: int  # in all, for each round of mining

    @classmethod
    def of(cls, target: Target, sources: Sequence[Source], settings: Settings) -> "Quota":
        objects = max(1, sum(len(target.objects(source.sample)) for source in sources))
        scenes = max(1, sum(source.kind is Kind.SCENE for source in sources))
        crops = max(1, sum(source.sample.labels == (BACKGROUND,) for source in sources))
        wanted = _POSITIVE_BYTES / target.window.length
        copies = min(2 * math.ceil(wanted / objects / 2), _MOST_COPIES)
        copies_in_all = min(copies * objects, settings.max_positives)
        negatives = min(max(copies_in_all, 600, 2 * scenes), settings.max_negatives // 4)
        return cls(
            positives=copies_in_all / objects,
            loose=min(_LOOSE_WINDOWS / objects, _MOST_COPIES),
            background=negatives / scenes,
            from_crop=min(4, settings.max_negatives / 2 / crops),
            negatives=negatives,
        )


class FirstLook(NamedTuple):
    positives: Examples
    loose: Examples
    negatives: Examples


def look_at(
    source: Source, wanted: Sequence[tuple[Target, Quota]], settings: Settings
) -> list[FirstLook]:
    """One image's examples for each target."""
    pyramid = source.pyramid(target.window for target, _ in wanted)
    cutter = _Cutter(source, pyramid, source.random(settings.seed), settings)
    return [cutter.first_look(target, quota) for target, quota in wanted]


@dataclass(frozen=True)
class _Cutter:
    source: Source
    pyramid: Pyramid
    random: np.random.Generator
    settings: Settings

    def first_look(self, target: Target, quota: Quota) -> FirstLook:
        sample = self.source.sample
        if self.source.kind is Kind.SCENE:
            objects = target.objects(sample)
            return FirstLook(
                self._copies(target, objects, quota.positives, reach=1),
                self._copies(target, objects, quota.loose, reach=2),
                self._background(target, quota.background),
            )
        none = self._copies(target, as_boxes(), 0, reach=1)
        if sample.labels == (BACKGROUND,):
            return FirstLook(none, none, self._copies(target, sample.boxes, quota.from_crop, 1))
        return FirstLook(self._copies(target, sample.boxes, quota.positives, 1), none, none)

    def _count(self, expected: float, times: int | None = None) -> np.ndarray:
        return np.floor(expected + self.random.random(times)).astype(int)

    def _copies(self, target: Target, boxes: np.ndarray, each: float, reach: float) -> Examples:
        """Each box as it is, then as a scan might meet it: a little off in place, size and tilt."""
        window = target.window
        if not len(boxes):
            return Examples.of(self.source, np.empty((0, window.length), np.uint8))
        counts = self._count(each, len(boxes))
        truth = boxes.repeat(counts, axis=0)
        copy = np.arange(len(truth)) - (counts.cumsum() - counts).repeat(counts)
        mirrored = (copy % 2 == 1) & (self.settings.mirror is not False)
        jitter = max(_JITTER, 1 / window.cell)
        off = self.random.uniform(-jitter, jitter, (len(truth), 3)) * reach * (copy > 0)[:, None]
        size = sizes(fitted_boxes(window, truth))
        placed = around(
            centres(truth) + off[:, :2] * size / window.object_size,
            size * 2 ** (off[:, 2:] / self.settings.levels_per_octave),
        )
        turns = _turns(
            self.random.normal(0, _TILT, len(truth)) * (copy > 0), mirrored, window.object_size
        )
        vectors = place(self.pyramid, window, placed, turns, crop=self.source.kind is Kind.CROP)
        corrections = BoxFit.corrections(placed, truth)
        corrections[mirrored, 0] *= -1
        return Examples.of(self.source, vectors, mirrored, corrections)

    def _background(self, target: Target, expected: float) -> Examples:
        """Windows at random, small ones more often, as a scan meets them."""
        sweep, size = target.sweep, np.array(self.source.sample.size)
        shape = sweep.window.object_size / sweep.window.object_height
        heights = sweep.min_size / np.sqrt(1 - self.random.random(int(self._count(expected))))
        heights = heights.clip(max=min(sweep.max_size or math.inf, *size / shape))
        extents = heights[:, None] * shape
        boxes = around(extents / 2 + self.random.random(extents.shape) * (size - extents), extents)
        boxes = boxes[target.is_background(boxes, self.source.sample)]
        return Examples.of(self.source, place(self.pyramid, sweep.window, boxes))


def _turns(angles: np.ndarray, mirrored: np.ndarray, shape: np.ndarray) -> np.ndarray:
    angles = angles * min(1, 3 * shape.min() / shape.max())  # a long object would leave its box
    cos, sin, flip = np.cos(angles), np.sin(angles), np.where(mirrored, -1, 1)
    return np.stack([cos * flip, -sin, sin * flip, cos], axis=-1).reshape(-1, 2, 2)
