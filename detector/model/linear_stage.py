"""The linear SVM that is the first stage of the cascade."""

from typing import Self

import numpy as np

from detector.model.record import Number, Record
from detector.runtime.products import aligned_zeros, dot_products


class LinearStage(Record, frozen=True):
    """A linear SVM rounded to signed bytes. Its decision is `scale * (weights · x) + bias`."""

    weights: np.ndarray  # int8, one for each byte of the window
    scale: Number
    bias: Number

    @classmethod
    def rounded(cls, weights: np.ndarray, bias: float, mean: np.ndarray) -> Self:
        """Round float weights, and move the bias so that the `mean` window keeps its decision."""
        scale = float(np.abs(weights).max()) / 127 or 1.0
        whole = aligned_zeros(len(weights), np.int8)
        whole[:] = np.round(weights / scale)
        return cls(whole, scale, bias + float((weights - scale * whole) @ mean))

    def decide(self, vectors: np.ndarray) -> np.ndarray:
        return dot_products(vectors, self.weights[None])[:, 0] * self.scale + self.bias

    def check(self, length: int) -> None:
        self.expect("weights", np.int8, length, most=127)


UNFITTED = LinearStage(np.empty(0, np.int8), 1.0, 0.0)
