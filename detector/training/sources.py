"""The images that training goes through, each in one fold."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from detector.data.images import read_image
from detector.data.sample import Sample
from detector.features.pyramid import Pyramid
from detector.features.window import Window

FOLDS = 4
_SCENES_IN_FOLD = 150  # large sets get more folds, so that holding one out takes bounded memory


class Kind(Enum):
    SCENE = auto()  # scanned; whatever has no box is background
    CROP = auto()  # one window, placed on its box
    MOSAIC = auto()  # crops side by side: mined like a scene, but no evidence of accuracy


@dataclass(frozen=True, eq=False)
class Source:
    """Every window of a source, mirrored or shifted, stays in its fold."""

    sample: Sample
    kind: Kind
    index: int
    fold: int

    def pyramid(self, windows: Iterable[Window]) -> Pyramid:
        colour = any(window.reads_colour for window in windows)
        return Pyramid(read_image(self.sample.image, colour))

    def random(self, seed: int) -> np.random.Generator:
        """Its own stream, so that results do not depend on which thread takes it."""
        return np.random.default_rng([seed, self.index])


def deal(scenes: Sequence[Sample], crops: Sequence[Sample], seed: int) -> list[Source]:
    """Deal the samples into folds so that each gets its share of every label, rare ones too."""
    samples = [*scenes, *crops]
    folds = max(FOLDS, math.ceil(len(scenes) / _SCENES_IN_FOLD))
    names, counts = np.unique([name for s in samples for name in s.labels], return_counts=True)
    rarity = {name: (count, name) for name, count in zip(names, counts, strict=True)}
    order = sorted(
        np.random.default_rng(seed).permutation(len(samples)).tolist(),
        key=lambda index: min(map(rarity.__getitem__, samples[index].labels), default=(0, "")),
    )
    fold_of = {index: place % folds for place, index in enumerate(order)}
    return [
        Source(sample, Kind.SCENE if index < len(scenes) else Kind.CROP, index, fold_of[index])
        for index, sample in enumerate(samples)
    ]
