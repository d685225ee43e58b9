"""Convert callers' arguments to plain arrays, or refuse them.

Some messages hold the phrases by which scikit-learn's estimator checks recognise them.
"""

import warnings
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from detector.errors import DetectorError, SettingsError
from detector.svm.points import Matrix, is_sparse


class ConvergenceWarning(UserWarning):
    """A fit stopped short of its tolerance."""


class NotSeparableError(DetectorError):
    """A hard margin was asked for, and there is none."""


def scikit_learn_class(name: str, otherwise: type) -> Any:
    """Return scikit-learn's exception or warning of this name, if that library is installed."""
    try:
        from sklearn import exceptions
    except ImportError:
        return otherwise
    return getattr(exceptions, name)


def column_names(X: Matrix) -> list[str] | None:
    """Return a DataFrame's column names, unless they are mere numbers."""
    names = list(getattr(X, "columns", ()))
    return names if names and all(isinstance(name, str) for name in names) else None


def check_columns(given: list[str], fitted: list[str]) -> None:
    if given == fitted:
        return
    faults = {
        "Feature names unseen at fit time:": sorted(set(given) - set(fitted)),
        "Feature names seen at fit time, yet now missing:": sorted(set(fitted) - set(given)),
    }
    lines = ["\n- ".join([fault, *names[:5]]) for fault, names in faults.items() if names]
    lines = lines or ["Feature names must be in the same order as they were in fit."]
    raise DetectorError(
        "The feature names should match those that were passed during fit.\n"
        + "\n".join([*lines, "Give X[classifier.feature_names_in_]."])
    )


def check_positive(name: str, value: object, *, infinite: bool = False) -> None:
    if not (isinstance(value, Real) and float(value) > 0 and (infinite or float(value) < np.inf)):
        raise SettingsError(f"{name} is {value!r}; give a number above 0.")


def check_count(name: str, value: object) -> None:
    if not (isinstance(value, Integral) and int(value) > 0):
        raise SettingsError(f"{name} is {value!r}; give a whole number above 0.")


def as_matrix(X: Matrix) -> Matrix:
    """Return a finite C-ordered array or CSR matrix. Bytes, float32 and float64 are not copied."""
    matrix: Matrix = X if is_sparse(X) else _as_numbers(X)
    if matrix.dtype.kind == "c":
        raise DetectorError("Complex data not supported.")
    if matrix.ndim != 2:
        raise DetectorError(
            f"X has shape {matrix.shape}. Reshape your data to one row for each example."
        )
    for count, name in zip(matrix.shape, ("sample", "feature"), strict=True):
        if not count:
            raise DetectorError(
                f"X has 0 {name}(s) (shape={matrix.shape}) while a minimum of 1 is required."
            )
    if is_sparse(matrix):
        matrix = matrix.tocsr().astype(_kept(matrix.dtype, np.float32), copy=False)
        if not matrix.has_canonical_format:
            matrix = matrix.copy()
            matrix.sum_duplicates()
    else:
        matrix = np.ascontiguousarray(matrix, _kept(matrix.dtype, np.float32, np.uint8))
    values = matrix.data if is_sparse(matrix) else matrix
    is_float = values.dtype != np.uint8
    if is_float and not np.isfinite([values.min(initial=0), values.max(initial=0)]).all():
        raise DetectorError("X contains NaN or infinity. Fill in or drop those values.")
    return matrix


def _as_numbers(X: ArrayLike) -> np.ndarray:
    try:
        array = np.asarray(X)
        return array if array.dtype.kind in "biufc" else array.astype(np.float64)
    except ValueError as error:
        raise DetectorError(f"X is not a table of numbers: {error}") from error


def _kept(dtype: np.dtype, *kept: type) -> Any:
    return dtype if dtype in kept else np.float64


def as_classes(y: ArrayLike | None, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct labels, sorted, and each row's position among them."""
    if y is None:
        raise DetectorError("A classifier requires y to be passed, but the target y is None.")
    labels = np.asarray(y)
    if labels.shape == (count, 1):
        warnings.warn(
            "A column-vector y was passed when a 1d array was expected.",
            scikit_learn_class("DataConversionWarning", UserWarning),
            stacklevel=3,
        )
        labels = labels[:, 0]
    if labels.shape != (count,):
        raise DetectorError(f"X has {count} rows, but y has shape {labels.shape}.")
    if labels.dtype.kind == "f":
        if not np.isfinite(labels).all():
            raise DetectorError("y contains NaN or infinity. Drop those rows.")
        if (labels != np.round(labels)).any():
            raise DetectorError("y is continuous. Give class labels: whole numbers or text.")
    try:
        classes, codes = np.unique(labels, return_inverse=True)
    except TypeError as error:
        raise DetectorError("y has missing labels, or mixes numbers and text.") from error
    if len(classes) < 2:
        raise DetectorError(f"y has only one class, {classes[0]}. Give examples of at least two.")
    return classes, codes


def as_per_row(name: str, values: ArrayLike, count: int) -> np.ndarray:
    array = np.array(values, np.float64)
    if array.shape != (count,):
        raise DetectorError(f"X has {count} rows, but {name} has shape {array.shape}.")
    if not np.isfinite(array).all():
        raise DetectorError(f"{name} contains NaN or infinity.")
    return array


def as_weights(
    sample_weight: ArrayLike | None, classes: np.ndarray, codes: np.ndarray
) -> np.ndarray:
    if sample_weight is None:
        return np.ones(len(codes))
    weights = as_per_row("sample_weight", sample_weight, len(codes))
    if (weights < 0).any():
        raise DetectorError("sample_weight has negative values; give 0 or more.")
    totals = np.bincount(codes, weights)
    if np.count_nonzero(totals) < 2:
        raise DetectorError(
            f"Every sample weight of class {classes[totals.argmin()]} is zero, "
            "which leaves fewer than two classes."
        )
    return weights
