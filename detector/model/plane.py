"""A linear classifier, for when the kernel gains nothing."""

import numpy as np

from detector.model.record import Number, Record
from detector.runtime.compiled import compiled_sums


class Plane(Record, frozen=True, tag="plane"):
    weights: np.ndarray  # float32, one for each byte of the window
    bias: Number

    def decide(self, vectors: np.ndarray) -> np.ndarray:
        return weighted_sums(vectors, self.weights[None])[:, 0] + self.bias

    def check(self, length: int) -> None:
        self.expect("weights", np.float32, length)


def weighted_sums(vectors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """`vectors @ weights.T`. Unlike BLAS, it gives a row the same sum in any company."""
    assert vectors.shape[1] == weights.shape[1]
    _sum(vectors, weights, sums := np.empty((len(vectors), len(weights))))
    return sums


@compiled_sums
def _sum(vectors: np.ndarray, weights: np.ndarray, sums: np.ndarray) -> None:
    for row in range(len(vectors)):
        for column in range(len(weights)):
            total = np.float32(0)
            for k in range(weights.shape[1]):
                total += np.float32(vectors[row, k]) * weights[column, k]
            sums[row, column] = total
