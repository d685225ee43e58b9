"""The kernel SVM, and the two ways in which it may see a window."""

from functools import cached_property, lru_cache
from typing import Self

import numpy as np

from detector.model.plane import Plane
from detector.model.record import Number, Record
from detector.runtime.compiled import compiled
from detector.runtime.products import aligned_zeros, dot_products
from detector.svm.expansion import Expansion
from detector.svm.kernels import Kernel

FULL_WEIGHT = 128


class FeatureWeights(Record, frozen=True, tag="weights"):
    """Scales each byte, so that clutter counts for less in the kernel's distance."""

    weights: np.ndarray  # uint8, up to FULL_WEIGHT

    @classmethod
    def rounded(cls, gains: np.ndarray) -> Self:
        """From gains of 0 to 1."""
        return cls(np.round(FULL_WEIGHT * gains).astype(np.uint8))

    def __len__(self) -> int:
        return len(self.weights)

    def apply(self, vectors: np.ndarray) -> np.ndarray:
        result = aligned_zeros(vectors.shape)
        _weigh(vectors, self.weights, result)
        return result

    def invert(self, vector: np.ndarray) -> np.ndarray:
        return vector / (np.maximum(self.weights, 1) / FULL_WEIGHT)

    def check(self, length: int) -> None:
        self.expect("weights", np.uint8, length, most=FULL_WEIGHT)


@compiled
def _weigh(vectors: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    assert vectors.shape[1] == len(weights)
    for row in range(len(vectors)):
        for k in range(len(weights)):
            out[row, k] = (vectors[row, k] * weights[k] + FULL_WEIGHT // 2) // FULL_WEIGHT


class Projection(Record, frozen=True, tag="projection"):
    """Reduces a window to a few bytes: `64 + scales * (axes · (x − mean))`, rounded."""

    axes: np.ndarray  # int8 (components, bytes of the window)
    scales: np.ndarray  # float64 (components,)
    mean: np.ndarray  # uint8, a window

    def __len__(self) -> int:
        return len(self.axes)

    def apply(self, vectors: np.ndarray) -> np.ndarray:
        result = aligned_zeros((len(vectors), len(self)))
        _quantise(dot_products(vectors, self.axes), self._centre, self.scales, result)
        return result

    def invert(self, vector: np.ndarray) -> np.ndarray:
        """The window nearest to the mean that gives this vector."""
        return self.mean + np.linalg.lstsq(self.axes * self.scales[:, None], vector - 64.0, 0.05)[0]

    def check(self, length: int) -> None:
        self.expect("axes", np.int8, None, length, most=127)
        self.expect("scales", np.float64, len(self))
        self.expect("mean", np.uint8, length, most=127)

    @cached_property
    def _centre(self) -> np.ndarray:
        return dot_products(self.mean[None], self.axes)[0]


@compiled
def _quantise(sums: np.ndarray, centre: np.ndarray, scales: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(sums)):
        for k in range(len(scales)):
            out[row, k] = np.uint8(min(max((sums[row, k] - centre[k]) * scales[k] + 64.5, 0), 127))


Transform = FeatureWeights | Projection


class KernelMachine(Record, frozen=True, tag="kernel"):
    transform: Transform
    kernel: Kernel
    vectors: np.ndarray  # uint8, transformed
    coefficients: np.ndarray
    bias: Number

    def decide(self, vectors: np.ndarray) -> np.ndarray:
        return self._expansion.decide(self.transform.apply(vectors), jobs=None)

    def support_window(self, index: int) -> np.ndarray:
        """A support vector as it was cut, as nearly as the transform allows."""
        return self.transform.invert(self.vectors[index]).clip(0, 127)

    def check(self, length: int) -> None:
        self.transform.check(length)
        self.expect("vectors", np.uint8, None, len(self.transform), most=127)
        self.expect("coefficients", np.float64, len(self.vectors))
        if max(self.kernel.gamma, abs(self.kernel.coef0)) > 1e9 or self.kernel.degree > 10:
            raise ValueError("the kernel is out of range")

    @cached_property
    def _expansion(self) -> Expansion:
        return Expansion(self.kernel, self.vectors, self.coefficients, self.bias, np.float32)


def decide_together(
    classifiers: tuple[KernelMachine | Plane, ...], vectors: np.ndarray
) -> list[np.ndarray]:
    """Return each one's decisions. Machines with the same support vectors share the kernel."""
    machines = tuple(c for c in classifiers if isinstance(c, KernelMachine))
    if not (1 < len(machines) == len(classifiers) and len({id(m.vectors) for m in machines}) == 1):
        return [each.decide(vectors) for each in classifiers]
    sums = _join_expansions(machines).decide(machines[0].transform.apply(vectors), jobs=None)
    return [column + each.bias for column, each in zip(sums.T, machines, strict=True)]


@lru_cache(maxsize=4)
def _join_expansions(machines: tuple[KernelMachine, ...]) -> Expansion:
    coefficients = np.array([each.coefficients for each in machines])
    return Expansion(machines[0].kernel, machines[0].vectors, coefficients, 0.0, np.float32)
