"""The four kernels. Each is a function of x·z, ‖x‖² and ‖z‖², so one matrix product serves all.

linear     x·z
poly       (γ x·z + coef0) ^ degree
gaussian   exp(−γ ‖x − z‖²)
sigmoid    tanh(γ x·z + coef0)
"""

import math
from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np

from detector.errors import SettingsError
from detector.runtime.compiled import compiled, compiled_sums
from detector.runtime.lanes import use_widest_vectors

KERNELS = ("linear", "poly", "gaussian", "sigmoid")
MAX_DEGREE = 1000
_LOWEST_EXPONENT = -60.0  # as good as −∞, and clear of the slow subnormal numbers
_LN2 = math.log(2)
_SERIES = tuple((1 / math.factorial(n), 1 / math.factorial(n + 1)) for n in range(10, -1, -2))

_SINGLE_SERIES = tuple(np.float32(_LN2**n / math.factorial(n)) for n in range(6, -1, -1))


@dataclass(frozen=True)
class Kernel:
    """A kernel with its parameters.

    Args:
        name: "linear", "poly", "gaussian" or "sigmoid".
        gamma: γ, which scales the product or the squared distance.
        degree: of "poly".
        coef0: the constant in "poly" and "sigmoid".
    """

    name: str
    gamma: float = 1.0
    degree: int = 3
    coef0: float = 0.0

    def __post_init__(self) -> None:
        if self.name not in KERNELS:
            raise SettingsError(f"kernel is {self.name!r}; choose from {', '.join(KERNELS)}.")
        if not (isinstance(self.gamma, Real) and 0 <= float(self.gamma) < math.inf):
            raise SettingsError(f"gamma is {self.gamma!r}; give a finite number, 0 or more.")
        if not (isinstance(self.degree, Integral) and 0 <= int(self.degree) <= MAX_DEGREE):
            raise SettingsError(
                f"degree is {self.degree!r}; give a whole number from 0 to {MAX_DEGREE}."
            )
        if not (isinstance(self.coef0, Real) and math.isfinite(self.coef0)):
            raise SettingsError(f"coef0 is {self.coef0!r}; give a finite number.")

    def from_products(
        self, products: np.ndarray, row_norms: np.ndarray, column_norms: np.ndarray, dtype: type
    ) -> np.ndarray:
        """Return K for every pair, given their dot products and squared norms."""
        values: np.ndarray = np.empty(products.shape, dtype)
        if self.name == "gaussian":
            gaussians = _single_gaussians if dtype is np.float32 else _gaussians
            gaussians(products, row_norms, column_norms, float(self.gamma), values)
            return values
        row = np.empty(products.shape[1])
        if self.name == "linear":
            _powers(products, 1.0, 0.0, 1, row, values)
            return values
        degree = int(self.degree) if self.name == "poly" else 1
        _powers(products, float(self.gamma), float(self.coef0), degree, row, values)
        return values if self.name == "poly" else np.tanh(values, out=values)


@compiled_sums
def _exp(x: float) -> float:
    """Return eˣ to 13 digits, as 2ᵏ·eʳ with a series for eʳ. Unlike `math.exp`, it vectorises."""
    k = np.rint(x / _LN2)
    r, series = x - k * _LN2, 0.0
    for even, odd in _SERIES:
        series = series * (r * r) + (even + odd * r)
    return series * np.int64((np.int32(k) + 1023) << 52).view(np.float64)


@compiled_sums
def _gaussians(
    products: np.ndarray,
    row_norms: np.ndarray,
    column_norms: np.ndarray,
    gamma: float,
    out: np.ndarray,
) -> None:
    """Write exp(−γ ‖x − z‖²) to `out`. For bytes the distance is an exact integer."""
    use_widest_vectors()
    for i in range(len(products)):
        row, norm, target = products[i], row_norms[i], out[i]
        for j in range(len(row)):
            distance = norm + column_norms[j] - 2.0 * row[j]
            target[j] = _exp(max(-gamma * max(distance, 0.0), _LOWEST_EXPONENT))


@compiled_sums
def _single_gaussians(
    products: np.ndarray,
    row_norms: np.ndarray,
    column_norms: np.ndarray,
    gamma: float,
    out: np.ndarray,
) -> None:
    """Like `_gaussians`, but to 7 digits and in half the time."""
    use_widest_vectors()
    scale, lowest = -gamma / _LN2, np.float32(_LOWEST_EXPONENT / _LN2)
    for i in range(len(products)):
        row, norm, target = products[i], row_norms[i], out[i]
        for j in range(len(row)):
            target[j] = scale * (norm + column_norms[j] - 2.0 * row[j])
        for j in range(len(row)):  # free of float64, a loop takes twice as many at once
            power = max(min(target[j], np.float32(0)), lowest)
            whole, series = np.rint(power), np.float32(0)
            for term in _SINGLE_SERIES:
                series = series * (power - whole) + term
            target[j] = series * np.int32((np.int32(whole) + 127) << 23).view(np.float32)


@compiled
def _powers(
    products: np.ndarray,
    scale: float,
    shift: float,
    degree: int,
    power: np.ndarray,
    out: np.ndarray,
) -> None:
    """Write (scale · product + shift) ^ degree to `out`, with `power` as scratch for a row."""
    for i in range(len(products)):
        row = products[i]
        power[:] = 1.0
        for _ in range(degree):
            for j in range(len(row)):
                power[j] *= scale * row[j] + shift
        for j in range(len(row)):
            out[i, j] = power[j]
