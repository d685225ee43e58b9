"""The learned stages of a template."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from detector.geometry.boxes import around, centres, sizes
from detector.runtime.compiled import compiled, compiled_sums
from detector.runtime.products import aligned_zeros, dot_products
from detector.svm.expansion import Expansion

FULL_EMPHASIS = 128
MAX_CORRECTION = 0.7  # a box moves by at most this share of its size, or this log of a ratio
_LEAST_SPREAD = 0.03
_MOST_DEVIATIONS = 3.0  # a stranger size counts as no stranger than this


@dataclass(frozen=True, eq=False)
class Screen:
    """A linear SVM rounded to signed bytes. Its decision is `scale * (weights · x) + bias`."""

    weights: np.ndarray  # int8, one for each byte of the window
    scale: float
    bias: float

    @classmethod
    def rounded(cls, weights: np.ndarray, bias: float, mean: np.ndarray) -> Self:
        """The nearest screen that still gives the `mean` window the same decision."""
        scale = float(np.abs(weights).max()) / 127 or 1.0
        whole = aligned_zeros(len(weights), np.int8)
        whole[:] = np.round(weights / scale)
        return cls(whole, scale, bias + float((weights - scale * whole) @ mean))

    def decide(self, vectors: np.ndarray) -> np.ndarray:
        return dot_products(vectors, self.weights[None])[:, 0] * self.scale + self.bias


@dataclass(frozen=True, eq=False)
class Plane:
    """A linear function of a window: a linear classifier, or one of a box's four corrections."""

    weights: np.ndarray  # float32
    bias: float

    def decide(self, vectors: np.ndarray) -> np.ndarray:
        if vectors.shape[1] != len(self.weights):
            raise ValueError(f"{len(self.weights)} weights for {vectors.shape[1]} features")
        return _weighted_sums(vectors, self.weights) + self.bias


@compiled_sums
def _weighted_sums(vectors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    # Unlike BLAS, this gives a row the same sum whichever rows come with it.
    sums = np.empty(len(vectors))
    for row in range(len(vectors)):
        total = np.float32(0)
        for k in range(len(weights)):
            total += np.float32(vectors[row, k]) * weights[k]
        sums[row] = total
    return sums


@dataclass(frozen=True, eq=False)
class KernelMachine:
    """A kernel SVM that compares windows mostly by their telling parts."""

    emphasis: np.ndarray  # uint8, one for each byte of the window, up to FULL_EMPHASIS
    expansion: Expansion  # of emphasised windows

    def decide(self, vectors: np.ndarray) -> np.ndarray:
        return self.expansion.decide(emphasised(vectors, self.emphasis), jobs=None)

    def support_window(self, index: int) -> np.ndarray:
        """A support vector as it was cut, but for rounding."""
        gains = np.maximum(self.emphasis, 1) / FULL_EMPHASIS
        return np.minimum(self.expansion.vectors[index] / gains, 127)


def emphasised(vectors: np.ndarray, emphasis: np.ndarray) -> np.ndarray:
    """Each byte times its share of the full emphasis, rounded."""
    if vectors.shape[1] != len(emphasis):
        raise ValueError(f"an emphasis of {len(emphasis)} for {vectors.shape[1]} features")
    result = aligned_zeros(vectors.shape)
    _emphasise(vectors, emphasis, result)
    return result


@compiled
def _emphasise(vectors: np.ndarray, emphasis: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(vectors)):
        for k in range(len(emphasis)):
            out[row, k] = (vectors[row, k] * emphasis[k] + FULL_EMPHASIS // 2) // FULL_EMPHASIS


@dataclass(frozen=True, eq=False)
class BoxFit:
    """Predicts an object's box from its window: shifts in x and y, and log width and height."""

    planes: tuple[Plane, ...]

    @staticmethod
    def corrections(found: np.ndarray, truth: np.ndarray) -> np.ndarray:
        """What `apply` should predict, to turn `found` into `truth`."""
        shift = (centres(truth) - centres(found)) / sizes(found)
        return np.hstack([shift, np.log(sizes(truth) / sizes(found))])

    def apply(self, vectors: np.ndarray, boxes: np.ndarray) -> np.ndarray:
        change = np.column_stack([plane.decide(vectors) for plane in self.planes])
        change = change.clip(-MAX_CORRECTION, MAX_CORRECTION)
        size = sizes(boxes)
        return around(centres(boxes) + change[:, :2] * size, size * np.exp(change[:, 2:]))


@dataclass(frozen=True)
class SizePrior:
    """Favours the size that objects usually have. Windows look alike at any scale, but with a
    fixed camera objects do not come at any scale."""

    width: float  # in source pixels
    height: float
    spread: float  # the standard deviation of the log size
    pull: float = 0.0  # the share of the way to the usual size that a box goes
    penalty: float = 0.0  # taken from a decision, per squared deviation

    @classmethod
    def of(cls, extents: np.ndarray) -> Self:
        width, height = np.median(extents, axis=0).tolist()
        return cls(width, height, float(np.log(extents).mean(axis=1).std()) + _LEAST_SPREAD)

    def apply(self, boxes: np.ndarray, decisions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        reach = _MOST_DEVIATIONS * self.spread
        away = np.log(sizes(boxes) / (self.width, self.height)).clip(-reach, reach)
        pulled = around(centres(boxes), sizes(boxes) * np.exp(-self.pull * away))
        return pulled, decisions - self.penalty * (away.mean(axis=1) / self.spread) ** 2


@dataclass(frozen=True)
class Calibration:
    """Turns a decision value into a score between 0 and 1."""

    slope: float
    offset: float

    def score(self, decisions: np.ndarray) -> np.ndarray:
        return 1 / (1 + np.exp(-np.clip(self.slope * decisions + self.offset, -700, 700)))
