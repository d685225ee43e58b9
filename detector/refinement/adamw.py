"""AdamW (Loshchilov and Hutter, 2019), with a rate that rises and then falls to nothing."""

import numpy as np

from detector.runtime.compiled import compiled_sums

_WARM_UP = 0.1  # the share of the steps in which the rate rises
_MEAN_RATE, _SQUARE_RATE, _EPSILON = 0.1, 0.01, 1e-6


class AdamW:
    """Takes so many `steps` on its own copy of a flat array of float32 parameters."""

    def __init__(self, parameters: np.ndarray, steps: int, rate: float, decay: float) -> None:
        self.parameters, self._steps, self._rate, self._decay = (
            parameters.copy(),
            steps,
            rate,
            decay,
        )
        self._mean, self._square = np.zeros_like(parameters), np.zeros_like(parameters)
        self._taken = 0

    def step(self, gradient: np.ndarray) -> None:
        self._taken = step = self._taken + 1
        rising, falling = (
            step / self._steps / _WARM_UP,
            (1 - step / (self._steps + 1)) / (1 - _WARM_UP),
        )
        rate = self._rate * min(rising, falling)
        unbiased = (1 - (1 - _SQUARE_RATE) ** step) ** 0.5 / (1 - (1 - _MEAN_RATE) ** step)
        rates = np.float32(rate * unbiased), np.float32(rate * self._decay)
        _update(self.parameters, gradient, self._mean, self._square, *rates)


@compiled_sums
def _update(
    parameters: np.ndarray,
    gradient: np.ndarray,
    mean: np.ndarray,
    square: np.ndarray,
    rate: np.float32,
    decay: np.float32,
) -> None:
    for k in range(len(parameters)):
        # The tiny terms keep a dead unit's moments clear of the slow subnormal numbers.
        mean[k] += np.float32(_MEAN_RATE) * (gradient[k] - mean[k] + np.float32(1e-20))
        square[k] += np.float32(_SQUARE_RATE) * (gradient[k] ** 2 - square[k] + np.float32(1e-20))
        change = mean[k] / (np.sqrt(square[k]) + np.float32(_EPSILON))
        parameters[k] -= rate * change + decay * parameters[k]
