"""Scaling each feature to one interval, and the range files that let test data follow suit."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from detector.errors import DetectorError, SettingsError
from detector.runtime.files import write_atomically
from detector.svm.libsvm.text import MAX_INDEX, FilePath, exact, read_lines


@dataclass(frozen=True, eq=False)
class Ranges:
    """Maps each listed feature's least..greatest to lower..upper, and drops the others."""

    lower: float
    upper: float
    indices: np.ndarray  # ascending
    least: np.ndarray
    greatest: np.ndarray

    @classmethod
    def of(cls, rows: csr_array, lower: float, upper: float) -> Self:
        """Measure the ranges of the features that vary. Where a row leaves one out, it is zero."""
        if not -math.inf < lower < upper < math.inf:
            raise SettingsError(f"The lower limit, {lower:g}, must be below the upper, {upper:g}.")
        indices, feature, counts = np.unique(rows.indices, return_inverse=True, return_counts=True)
        least = np.where(counts < rows.shape[0], 0, np.inf)
        greatest = np.where(counts < rows.shape[0], 0, -np.inf)
        np.minimum.at(least, feature, rows.data)
        np.maximum.at(greatest, feature, rows.data)
        varies = least < greatest
        return cls(lower, upper, indices[varies], least[varies], greatest[varies])

    @classmethod
    def read(cls, path: FilePath) -> Self:
        lines = read_lines(path)
        first, limits = next(lines, None), next(lines, None)
        if first is None or limits is None:
            raise DetectorError(f"{path} is not a whole range file. Save it again with -s.")
        if first.words == ["y"]:
            raise first.error("it scales labels, for regression, which is not offered.")
        if first.words != ["x"]:
            raise first.error("a range file begins with the line 'x'.")
        interval = [limits.number(word, "a limit") for word in limits.words]
        if len(interval) != 2 or interval[0] >= interval[1]:
            raise limits.error("expected a lower limit, and then an upper limit above it.")
        ranges: dict[int, tuple[float, float]] = {}
        for line in lines:
            index = line.whole(line.words[0], "a feature index", 0, MAX_INDEX)
            ends = [line.number(word, "a number") for word in line.words[1:]]
            if len(ends) != 2 or ends[0] > ends[1]:
                raise line.error("expected a feature's index, least value and greatest value.")
            if index in ranges:
                raise line.error(f"feature {index} occurs twice.")
            ranges[index] = ends[0], ends[1]
        indices = sorted(index for index, (low, high) in ranges.items() if low < high)
        least, greatest = np.reshape([ranges[index] for index in indices], (-1, 2)).T
        return cls(interval[0], interval[1], np.array(indices, np.int64), least, greatest)

    def write(self, path: FilePath) -> None:
        with write_atomically(path) as stream:
            stream.write(f"x\n{exact([self.lower, self.upper])}\n".encode())
            for feature in zip(self.indices, self.least, self.greatest, strict=True):
                stream.write(f"{exact(feature)}\n".encode())

    def unlisted(self, rows: csr_array) -> np.ndarray:
        """Return the features that these rows have and that scaling drops."""
        return np.setdiff1d(rows.indices[rows.data != 0], self.indices)

    def scaled_lines(self, rows: csr_array, labels: np.ndarray) -> Iterator[str]:
        """Yield a data file's lines, with six significant digits as in svm-scale."""
        listed = np.isin(rows.indices, self.indices)
        places = np.searchsorted(self.indices, rows.indices)
        for row, (start, end) in enumerate(pairwise(rows.indptr)):
            entries = start + np.flatnonzero(listed[start:end])
            values = np.zeros(len(self.indices))
            values[places[entries]] = rows.data[entries]
            scaled = self._scaled(values)
            if not np.isfinite(scaled).all():
                raise DetectorError(f"Example {row + 1} has a value too large to scale.")
            kept = np.flatnonzero(scaled)
            pairs = zip(self.indices[kept].tolist(), scaled[kept].tolist(), strict=True)
            yield f"{exact([labels[row]])} {''.join(f'{i}:{value:g} ' for i, value in pairs)}\n"

    def _scaled(self, values: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            rise = (self.upper - self.lower) * (values - self.least) / (self.greatest - self.least)
            return np.where(values == self.greatest, self.upper, self.lower + rise)
