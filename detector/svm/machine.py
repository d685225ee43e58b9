"""A trained SVM for two or more classes, laid out as LIBSVM lays it out.

Every pair of classes (i, j), i < j, has a decision function that is positive for i. Vectors are
grouped by class. That pair's coefficients are in row j − 1 for the vectors of class i, and in
row i for those of class j.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from detector.errors import DetectorError
from detector.svm.expansion import Expansion
from detector.svm.kernels import Kernel
from detector.svm.points import Matrix, spans
from detector.svm.probability import couple

MAX_CLASSES = 1000
_DECISIONS_AT_ONCE = 2**22


@dataclass(frozen=True, eq=False)
class Machine:
    kernel: Kernel
    labels: np.ndarray  # (classes,)
    counts: np.ndarray  # (classes,) vectors of each class
    vectors: Matrix  # (vectors, features)
    coefficients: np.ndarray  # (classes − 1, vectors)
    biases: np.ndarray  # (pairs,)
    sigmoids: np.ndarray | None  # (pairs, 2) Platt's A and B

    @property
    def pairs(self) -> tuple[np.ndarray, ...]:
        """The first and the second class of each pair."""
        return np.triu_indices(len(self.labels), 1)

    def decide(self, rows: Matrix, jobs: int | None) -> np.ndarray:
        """Return every pair's decision value: (rows, pairs)."""
        with np.errstate(over="ignore", invalid="ignore"):
            sums = np.stack([part.decide(rows, jobs).T for part in self._parts])
            decisions = self._by_pair(sums).T + self.biases
        if not np.isfinite(decisions).all():
            raise DetectorError("The kernel overflows. Scale these rows as the training rows were.")
        return decisions

    def votes(self, decisions: np.ndarray) -> np.ndarray:
        """Count how many of its pairs each class wins: (rows, classes)."""
        return self.tally(decisions > 0, decisions <= 0)

    def tally(self, for_first: np.ndarray, for_second: np.ndarray) -> np.ndarray:
        """Add up, for each class, what its pairs award it."""
        totals = np.zeros((len(self.labels), len(for_first)))
        for pair, (first, second) in enumerate(zip(*self.pairs, strict=True)):
            totals[first] += for_first[:, pair]
            totals[second] += for_second[:, pair]
        return totals.T

    def predict(self, rows: Matrix, jobs: int | None) -> np.ndarray:
        """Return the label with most votes; of several, the earliest."""
        winners = [self.votes(batch).argmax(axis=1) for batch in self._batches(rows, jobs)]
        return self.labels[np.concatenate(winners)]

    def probabilities(self, rows: Matrix, jobs: int | None) -> np.ndarray:
        if self.sigmoids is None:
            raise DetectorError("This model was trained without probabilities.")
        batches = self._batches(rows, jobs)
        return np.vstack([couple(batch, self.sigmoids, len(self.labels)) for batch in batches])

    def planes(self) -> np.ndarray:
        """Return each pair's Σ coefficient · vector, which is w for the linear kernel."""
        return self._by_pair(np.stack([part.coefficients @ part.vectors for part in self._parts]))

    def _by_pair(self, sums: np.ndarray) -> np.ndarray:
        """Combine sums of shape (parts, classes − 1, …) into (pairs, …)."""
        if len(self._parts) == 1:
            return sums[0]
        first, second = self.pairs
        return sums[first, second - 1] + sums[second, first]

    def _batches(self, rows: Matrix, jobs: int | None) -> Iterator[np.ndarray]:
        """Yield decisions for a few rows at a time, since each row has classes² of them."""
        for span in spans(rows.shape[0], _DECISIONS_AT_ONCE // len(self.labels) ** 2):
            yield self.decide(rows[span], jobs)

    @cached_property
    def _parts(self) -> list[Expansion]:
        """An expansion for each class, so that its pairs share each kernel value."""
        if len(self.labels) <= 2:
            return [Expansion(self.kernel, self.vectors, self.coefficients, 0.0)]
        return [
            Expansion(self.kernel, self.vectors[start:end], self.coefficients[:, start:end], 0.0)
            for start, end in pairwise([0, *np.cumsum(self.counts)])
        ]
