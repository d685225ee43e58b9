"""What there is to learn from: the images, each in one fold, and a spec for each template."""

import logging
import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Self

import numpy as np

from detector.datasets.fingerprints import fingerprint
from detector.datasets.mosaics import make_mosaics
from detector.datasets.near_copies import group_near_copies
from detector.datasets.sample import Sample
from detector.datasets.skipping import report_skipped
from detector.errors import ImageError
from detector.features.pyramid import Pyramid
from detector.features.window import Window
from detector.io.images.pixels import is_grey
from detector.svm.folds import assign_folds
from detector.training.hyperparameters import MOSAICS, MOSAICS_BESIDE_SCENES
from detector.training.spec import TemplateSpec

log = logging.getLogger(__name__)

MAX_LABELS = 100
FOLDS = 4
_SCENES_IN_FOLD = 150  # large sets get more folds, so that holding one out takes bounded time


class Role(Enum):
    SCENE = auto()  # scanned; whatever has no box is background
    CROP = auto()  # one window, placed on its box
    MOSAIC = auto()  # crops side by side: mined like a scene, but no evidence of accuracy


@dataclass(frozen=True)
class Source:
    """Every window of a source, mirrored or shifted, stays in its fold."""

    sample: Sample = field(compare=False)  # it stays the same source when it gains rotated boxes
    role: Role
    index: int
    fold: int
    group: int = -1  # of near-copies

    def pyramid(self, windows: Iterable[Window]) -> Pyramid:
        colour = any(window.reads_colour for window in windows)
        return Pyramid(self.sample.pixels(colour), is_reused=True)

    def random(self, seed: int) -> np.random.Generator:
        """Return its own stream, so that results do not depend on which thread takes it."""
        return np.random.default_rng([seed, self.index])


@dataclass(frozen=True, eq=False)
class TrainingSet:
    labels: list[str]
    sources: list[Source]
    from_crops: bool = False
    specs: list[TemplateSpec] = field(default_factory=list)
    category_ids: dict[str, int] = field(default_factory=dict)
    pasted: Sequence[Sample] = ()  # the crops, if its scenes are collages of them
    strict: bool = False  # whether an image that cannot be used is an error
    is_trial: bool = False  # whether only the held-out results are wanted, on fold 0

    @property
    def real(self) -> list[Source]:
        """All the sources but the mosaics."""
        return [source for source in self.sources if source.role is not Role.MOSAIC]

    @property
    def samples(self) -> Sequence[Sample]:
        """The user's own images."""
        return self.pasted or [source.sample for source in self.real]

    def fingerprints(self) -> np.ndarray:
        return np.array([fingerprint(each) for each in self.samples], np.uint64)

    def has_colour(self) -> bool:
        return any(in_colour([each.sample for each in self.sources if len(each.sample.boxes)]))

    def with_samples(self, samples: Sequence[Sample]) -> Self:
        sources = [replace(own, sample=new) for own, new in zip(self.sources, samples, strict=True)]
        return replace(self, sources=sources)

    def without_unscannable(self, checks: Sequence[Callable[[tuple[int, int]], object]]) -> Self:
        """Leave out, and name, the scenes whose size makes some check raise `ImageError`."""
        kept, reasons = [], []
        for source in self.sources:
            try:
                for check in checks if source.role is Role.SCENE else ():
                    check(source.sample.size)
                kept.append(source)
            except ImageError as error:
                reasons.append(f"{source.sample.name}: {error}")
        report_skipped(reasons, len(kept), self.strict)
        return replace(self, sources=kept)

    def with_mosaics(self, seed: int) -> Self:
        """Add scenes that are tiled from the crops."""
        tiles = [(each.fold, each.sample) for each in self.sources if each.role is Role.CROP]
        generator, first = self.specs[0].generator, self.sources[-1].index + 1
        count = MOSAICS if len(tiles) == len(self.sources) else MOSAICS_BESIDE_SCENES
        mosaics = make_mosaics(tiles, generator.window, generator.min_size, count, seed)
        more = [
            Source(mosaic, Role.MOSAIC, index, fold)
            for index, (fold, mosaic) in enumerate(mosaics, first)
        ]
        return replace(self, sources=self.sources + more)


def in_colour(samples: Sequence[Sample]) -> list[bool]:
    """Return whether each of about fifty of the images has colour."""
    return [not is_grey(s.pixels(True)) for s in samples[:: len(samples) // 50 + 1]]


def split_into_folds(scenes: Sequence[Sample], crops: Sequence[Sample], seed: int) -> list[Source]:
    """Give each fold its share of every label, rare ones too. Near-copies share a fold."""
    samples, folds = [*scenes, *crops], max(FOLDS, math.ceil(len(scenes) / _SCENES_IN_FOLD))
    groups = group_near_copies(
        samples, largest=max(len(samples) // folds, min(len(samples) // 2, 8))
    )
    if (distinct := len(set(groups))) < len(samples):
        log.info(
            "Near-copies are held out together: %d images count as %d.", len(samples), distinct
        )
    counts = Counter(label for sample in samples for label in sample.labels)
    rarest = [min(sample.labels, key=counts.__getitem__, default="") for sample in samples]
    fold_of = assign_folds(np.array(rarest), groups, folds, seed).tolist()
    roles = [Role.SCENE] * len(scenes) + [Role.CROP] * len(crops)
    return list(map(Source, samples, roles, range(len(samples)), fold_of, groups.tolist()))


def count_distinct_objects(sources: Iterable[Source], label: str) -> int:
    """Count a label's objects, taking only the fullest image of each group of near-copies."""
    most = Counter[int]()
    for source in sources:
        most[source.group] = max(most[source.group], source.sample.labels.count(label))
    return most.total()
