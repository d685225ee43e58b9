"""Feature vectors as the kernels need them: in tiles, in the fastest form that is accurate."""

from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import Any, Self

import numpy as np

from detector.errors import DetectorError
from detector.runtime.compiled import compiled, compiled_sums
from detector.runtime.products import aligned_zeros, dot_products, padded
from detector.svm.kernels import Kernel
from detector.svm.panels import as_panels, panel_products, suits_panels

Matrix = Any  # a 2-D array of uint8, float32 or float64, or a SciPy CSR matrix of floats

_LARGEST_BYTE = 127
_WIDEST_BYTES = (2**31 - 1) // _LARGEST_BYTE**2  # so that products fit int32
_DENSE_SHARE = 0.02  # with more of its entries filled, a sparse tile multiplies faster as dense
_SINGLE_REACH = 100  # past this γ‖x‖², float32 loses ‖x − z‖² among the norms
_SINGLE_NORMS = 1e-25, 1e35  # outside these ‖x‖², float32 products underflow or overflow
_LARGEST_NORM = 1e280  # leaves room to add them up


class Form(Enum):
    """The arithmetic in which products are taken."""

    BYTES = "exact integers"
    SINGLE = "float32"
    DOUBLE = "float64"
    SPARSE = "float64, over the stored entries only"


_DTYPES = {Form.BYTES: np.uint8, Form.SINGLE: np.float32, Form.DOUBLE: np.float64}


@dataclass(frozen=True, eq=False)
class Points:
    """Some rows of a matrix, with their squared norms. Indexing copies none of the matrix."""

    matrix: Matrix
    members: np.ndarray
    norms: np.ndarray
    small_bytes: np.ndarray | None  # the matrix again, if it holds only whole numbers up to 127

    @classmethod
    def of(cls, matrix: Matrix) -> Self:
        norms = np.zeros(matrix.shape[0])
        if is_sparse(matrix):
            _sparse_norms(matrix.indptr, matrix.data, norms)
        else:
            _dense_norms(matrix, norms)
        small_bytes = _as_small_bytes(matrix)
        if small_bytes is None and norms.max(initial=0) > _LARGEST_NORM:
            raise DetectorError("Some values are too large to multiply. Scale the features.")
        return cls(matrix, np.arange(len(norms)), norms, small_bytes)

    def __len__(self) -> int:
        return len(self.members)

    def __getitem__(self, which: slice | np.ndarray) -> "Points":
        return Points(self.matrix, self.members[which], self.norms[which], self.small_bytes)

    def tile(self, form: Form) -> "Tile":
        """Return these rows in the given form, ready to multiply."""
        if form is Form.SPARSE:
            return Tile(self.matrix[self.members], self.norms)
        matrix: Matrix = self.small_bytes if form is Form.BYTES else self.matrix
        count, dtype = len(self), _DTYPES[form]
        if is_sparse(matrix):
            values = np.zeros((count, matrix.shape[1]), dtype)
            _scatter(matrix.indptr, matrix.indices, matrix.data, self.members, values)
        elif count and _is_run(self.members):
            values = matrix[self.members[0] :][:count].astype(dtype, copy=False)
        else:
            values = matrix[self.members].astype(dtype, copy=False)
        return Tile(values, self.norms)


@dataclass(frozen=True, eq=False)
class Tile:
    values: Matrix
    norms: np.ndarray

    def __getitem__(self, which: slice) -> "Tile":
        return Tile(self.values[which], self.norms[which])

    def products(self, other: "Tile") -> np.ndarray:
        """Return x·z for each of these rows and each of the other's."""
        if is_sparse(self.values):
            return _sparse_products(self.values, other.values)
        if self.values.dtype == np.uint8:
            return dot_products(self.values, other.values)
        if suits_panels(self.values):
            return panel_products(self._panels, len(self.values), other.values)
        return self.values @ other.values.T

    @cached_property
    def _panels(self) -> np.ndarray:
        return as_panels(self.values)

    def kernel(self, kernel: Kernel, other: "Tile", dtype: type) -> np.ndarray:
        return kernel.from_products(self.products(other), self.norms, other.norms, dtype)


def is_sparse(matrix: object) -> bool:
    return hasattr(matrix, "tocsr")


def _is_mostly_empty(matrix: Matrix) -> bool:
    return is_sparse(matrix) and matrix.nnz <= _DENSE_SHARE * matrix.shape[0] * matrix.shape[1]


def _as_small_bytes(matrix: Matrix) -> np.ndarray | None:
    """Return padded bytes if all values are whole numbers to 127. Bytes multiply faster."""
    (count, width), values = matrix.shape, matrix.data if is_sparse(matrix) else matrix
    if width > _WIDEST_BYTES or _is_mostly_empty(matrix):
        return None
    if values.min(initial=0) < 0 or values.max(initial=0) > _LARGEST_BYTE:
        return None
    if matrix.dtype == np.uint8 and width == padded(width):
        return matrix
    if matrix.dtype != np.uint8 and any(
        (part != part.astype(np.uint8)).any() for part in (values[:8], values)
    ):
        return None
    copy = aligned_zeros((count, padded(width)))
    copy[:, :width] = matrix.astype(np.uint8).toarray() if is_sparse(matrix) else matrix
    return copy


def common_form(kernel: Kernel, *sides: Points) -> Form:
    """Return the fastest form in which all these points give accurate kernel values."""
    matrices = [side.matrix for side in sides]
    if all(side.small_bytes is not None for side in sides):
        return Form.BYTES
    if all(map(is_sparse, matrices)) and any(map(_is_mostly_empty, matrices)):
        return Form.SPARSE
    if any(matrix.dtype != np.float32 for matrix in matrices):
        return Form.DOUBLE
    norm = float(max(side.norms.max(initial=0) for side in sides))
    too_far = kernel.name == "gaussian" and kernel.gamma * norm > _SINGLE_REACH
    return (
        Form.SINGLE if _SINGLE_NORMS[0] < norm < _SINGLE_NORMS[1] and not too_far else Form.DOUBLE
    )


def spans(count: int, longest: int) -> list[slice]:
    """Cut 0..count into the fewest equal slices that are no longer than `longest`."""
    pieces = -(-count // longest)
    return [slice(count * i // pieces, count * (i + 1) // pieces) for i in range(pieces)]


def _sparse_products(left: Matrix, right: Matrix) -> np.ndarray:
    # SciPy's own product takes time and memory in proportion to the largest feature index.
    by_feature = np.argsort(right.indices)
    owners = np.repeat(np.arange(right.shape[0]), np.diff(right.indptr))
    products = np.zeros((left.shape[0], right.shape[0]))
    listed = right.indices[by_feature], owners[by_feature], right.data[by_feature]
    _multiply_entries(left.indptr, left.indices, left.data, *listed, products)
    return products


@compiled
def _multiply_entries(
    starts: np.ndarray,
    features: np.ndarray,
    values: np.ndarray,
    other_features: np.ndarray,
    other_rows: np.ndarray,
    other_values: np.ndarray,
    out: np.ndarray,
) -> None:
    """Multiply each entry by the other side's entries for the same feature, which are sorted."""
    for row in range(len(out)):
        for entry in range(starts[row], starts[row + 1]):
            other = np.searchsorted(other_features, features[entry])
            while other < len(other_features) and other_features[other] == features[entry]:
                out[row, other_rows[other]] += np.float64(values[entry]) * other_values[other]
                other += 1


def _is_run(members: np.ndarray) -> bool:
    return members[-1] - members[0] == len(members) - 1 and bool((members[1:] > members[:-1]).all())


@compiled
def _scatter(
    starts: np.ndarray,
    features: np.ndarray,
    values: np.ndarray,
    members: np.ndarray,
    out: np.ndarray,
) -> None:
    for row, member in enumerate(members):
        for entry in range(starts[member], starts[member + 1]):
            out[row, features[entry]] = values[entry]


@compiled_sums
def _dense_norms(matrix: np.ndarray, norms: np.ndarray) -> None:
    for row in range(len(matrix)):
        values, total = matrix[row], 0.0
        for feature in range(len(values)):
            total += np.float64(values[feature]) * np.float64(values[feature])
        norms[row] = total


@compiled
def _sparse_norms(starts: np.ndarray, values: np.ndarray, norms: np.ndarray) -> None:
    for row in range(len(norms)):
        for entry in range(starts[row], starts[row + 1]):
            norms[row] += np.float64(values[entry]) ** 2
