"""The linear screen, and the limit on how many of its windows go further."""

import math
from functools import cached_property
from typing import Annotated, Self

import numpy as np
from msgspec import Meta

from detector.features.poses import Filter, Poses
from detector.features.window import Window
from detector.model.record import Count, Number, Record
from detector.runtime.products import aligned_zeros, dot_products, paired

CROWD_FACTOR = 8  # a crowded image may take this many times the budget


class Screen(Record, frozen=True):
    """A linear SVM rounded to signed bytes. Its decision is `scale * (weights · x) + bias`."""

    weights: np.ndarray  # int8, one for each byte of the window
    scale: Number
    bias: Number

    @classmethod
    def rounded(cls, weights: np.ndarray, bias: float, mean: np.ndarray) -> Self:
        """The nearest screen that still gives the `mean` window the same decision."""
        scale = float(np.abs(weights).max()) / 127 or 1.0
        whole = aligned_zeros(len(weights), np.int8)
        whole[:] = np.round(weights / scale)
        return cls(whole, scale, bias + float((weights - scale * whole) @ mean))

    def decide(self, vectors: np.ndarray) -> np.ndarray:
        return dot_products(vectors, self.weights[None])[:, 0] * self.scale + self.bias

    def filters(self, window: Window, poses: Poses | None) -> list[Filter]:
        if (window, poses) not in self._filters and window.slides:
            [grid] = window.grids(self.weights).values()
            posed = poses.filters(window, self.weights) if poses else [Filter(grid, 0, 0)]
            self._filters[window, poses] = [f._replace(weights=paired(f.weights)) for f in posed]
        return self._filters.get((window, poses), [])

    def check(self, length: int) -> None:
        self.expect("weights", np.int8, length, most=127)

    @cached_property
    def _filters(self) -> dict[tuple[Window, Poses | None], list[Filter]]:
        """Kept here, since training copies a template for each image."""
        return {}


class Budget(Record, frozen=True):
    """How many of an image's windows are rescored, taking the screen's best first."""

    windows: Count  # in an image of the usual size
    share: Annotated[float, Meta(ge=0, le=1)] = 0.0  # of those scanned, if that is more
    crowd_threshold: Number = 1e30  # above this, windows may overrun the budget

    def cutoff(self, screened: np.ndarray, scanned: int) -> float:
        """The decision that a window must exceed. Equal ones stand or fall together."""
        count = max(self.windows, math.ceil(self.share * scanned))
        if len(screened) > CROWD_FACTOR * count:
            screened = -np.sort(-screened)[: CROWD_FACTOR * count + 1]
        usual = min(_best_outside(screened, count), self.crowd_threshold)
        return max(usual, _best_outside(screened, CROWD_FACTOR * count))


def _best_outside(values: np.ndarray, count: int) -> float:
    return -math.inf if len(values) <= count else np.partition(values, -count - 1)[-count - 1]
