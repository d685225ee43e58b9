"""A small network that says where each side of a box should lie, from a patch around the box.

A few 3×3 layers describe each cell of the patch. Their output is pooled along each side of the
box, which gives a profile across that side. Layers that all four sides share turn each profile
into a distribution over the side's position, and a slope.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from detector.refinement.convolution import RUN, WIDTH, Convolution
from detector.refinement.patches import GRID, MARGIN
from detector.runtime.compiled import compiled_sums
from detector.runtime.lanes import load, minimum, store, use_widest_vectors, where_positive

_DILATIONS = (1, 2, 4)
_ENTROPY_WEIGHT = 0.5
_BORDER = max(_DILATIONS)
_SIDE = GRID + 2 * _BORDER
_CELLS = np.arange(_SIDE**2).reshape(_SIDE, _SIDE)[_BORDER:-_BORDER, _BORDER:-_BORDER]

# How far each cell of a profile lies inside the box's side, as a share of the box.
POSITIONS = ((np.arange(12) + 0.5 - MARGIN) / (GRID - 2 * MARGIN)).astype(np.float32)
# (side, position, along the side), for the top, right, bottom and left, each turned to the top.
_POOLED = np.array(
    [np.rot90(_CELLS, k)[: len(POSITIONS), MARGIN - 1 : 1 - MARGIN] for k in range(4)]
)
# Each side has a row for the mean, the maximum and the first moment of what is pooled.
_COLUMNS = len(POSITIONS) + 4
_PROFILES = np.arange(14 * _COLUMNS).reshape(14, -1)[1:-1, 2:-2].reshape(4, 3, -1).copy()
_OUTPUTS = _PROFILES[:, 1]


def _layer(
    step: int, rows: range, columns: range, cells: np.ndarray, inputs: np.ndarray
) -> Convolution:
    offsets = np.array([y * step + x for y in rows for x in columns])
    return Convolution(offsets, cells.ravel()[::RUN].copy(), inputs.ravel()[::RUN].copy())


_TRUNK = [
    _layer(_SIDE, taps, taps, _CELLS, _CELLS)
    for taps in (range(1), *(range(-d, d + 1, d) for d in _DILATIONS))
]
_HEAD = [
    _layer(_COLUMNS, range(-1, 2), range(-2, 3), _OUTPUTS, _PROFILES),
    _layer(_COLUMNS, range(1), range(-2, 3), _OUTPUTS, _OUTPUTS),
    _layer(_COLUMNS, range(1), range(1), _OUTPUTS, _OUTPUTS)._replace(is_rectified=False),
]
_LAYERS = [*_TRUNK, *_HEAD]


class Prediction(NamedTuple):
    """For the top, right, bottom and left of each box."""

    chances: np.ndarray  # (n, 4, positions)
    slopes: np.ndarray  # (n, 4): clockwise, in shares of the box

    @property
    def shifts(self) -> np.ndarray:
        """How far each side should move inwards, as a share of the box."""
        return (self.chances * POSITIONS).sum(axis=2)

    @property
    def spreads(self) -> np.ndarray:
        """For each box, the mean of its shifts' standard deviations."""
        variances = (self.chances * (POSITIONS - self.shifts[..., None]) ** 2).sum(axis=2)
        return np.sqrt(variances).mean(axis=1)


def count_parameters(channels: int) -> int:
    return len(POSITIONS) + sum(math.prod(shape) + WIDTH for shape in _shapes(channels))


def initial_parameters(channels: int, random: np.random.Generator) -> np.ndarray:
    """Draw He's weights. Each 3×3 layer starts near the identity, as a residual one would."""
    parameters = np.zeros(count_parameters(channels), np.float32)
    for number, (weights, _) in enumerate(_split(parameters, channels)):
        weights[:] = random.normal(0, math.sqrt(2 / weights[..., 0].size), weights.shape)
        if 0 < number < len(_TRUNK):
            weights *= 0.5
            weights[len(weights) // 2] += np.eye(WIDTH)
    weights *= 0.1
    parameters[: len(POSITIONS)] = -((POSITIONS / 0.15) ** 2) / 2
    return parameters


def widen_input(parameters: np.ndarray, channels: int) -> np.ndarray:
    """Return the same network, with zero weights on further input channels."""
    extra = count_parameters(channels) - len(parameters)
    return np.insert(parameters, len(POSITIONS) + channels * WIDTH - extra, np.zeros(extra))


def predict(parameters: np.ndarray, patches: np.ndarray) -> Prediction:
    """Run the network on float32 patches of (n, GRID, GRID, channels)."""
    return _forward(parameters, patches)[0]


def loss_and_gradient(
    parameters: np.ndarray, patches: np.ndarray, shifts: np.ndarray, slopes: np.ndarray
) -> tuple[float, np.ndarray]:
    """Return the loss, summed over the patches, and its gradient.

    It is a smooth L1 loss on the shifts, and on the slopes that are not NaN. The cross-entropy of
    the distributions is added, so that their spread means something.
    """
    found, inputs = _forward(parameters, patches)
    step = POSITIONS[1] - POSITIONS[0]
    shifts = shifts.clip(POSITIONS[0], POSITIONS[-1])
    wanted = (1 - np.abs(POSITIONS - shifts[..., None]) / step).clip(0)
    loss, pull = _smooth_l1((found.shifts - shifts) / step)
    loss -= _ENTROPY_WEIGHT * (wanted * np.log(found.chances + 1e-30)).sum()
    logits = pull[..., None] * found.chances * (POSITIONS - found.shifts[..., None]) / step
    logits += _ENTROPY_WEIGHT * (found.chances - wanted)
    back = np.zeros(inputs[-1].shape, np.float32)
    back[:, _OUTPUTS, 0] = logits
    more, pull = _smooth_l1(np.nan_to_num(found.slopes - slopes) / step / 2)
    loss, back[:, _OUTPUTS, 1] = loss + more, pull[..., None] / 2 / len(POSITIONS)

    gradient = np.zeros_like(parameters)
    gradient[: len(POSITIONS)] = logits.sum(axis=(0, 1))
    channels = patches.shape[-1]
    layers = list(
        zip(_LAYERS, _split(parameters, channels), _split(gradient, channels), strict=True)
    )
    for layer, (weights, _), sums in reversed(layers):
        layer.add_weight_gradient(back, own := inputs.pop(), *sums)
        if layer is _HEAD[0]:
            pooled, trunk = layer.input_gradient(back, weights, None), inputs.pop()
            _unpool(trunk, own, pooled, _POOLED, _PROFILES, back := np.zeros_like(trunk))
        elif inputs:
            back = layer.input_gradient(back, weights, own)
    return float(loss), gradient


def _smooth_l1(errors: np.ndarray) -> tuple[float, np.ndarray]:
    """Return the sum of the losses, and each one's derivative."""
    lengths = np.hypot(errors, 0.1)
    return lengths.sum(), errors / lengths


def _shapes(channels: int) -> list[tuple[int, int, int]]:
    return [(len(each.offsets), WIDTH if n else channels, WIDTH) for n, each in enumerate(_LAYERS)]


def _split(parameters: np.ndarray, channels: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield views of each layer's weights and bias. Before them is a bias for each position."""
    start = len(POSITIONS)
    for shape in _shapes(channels):
        middle = start + math.prod(shape)
        yield parameters[start:middle].reshape(shape), parameters[middle : middle + WIDTH]
        start = middle + WIDTH


def _forward(parameters: np.ndarray, patches: np.ndarray) -> tuple[Prediction, list[np.ndarray]]:
    """Return the prediction, and the input of each layer and of the pooling."""
    count, channels, inputs = len(patches), patches.shape[-1], []
    padded = np.zeros((count, _SIDE, _SIDE, channels), np.float32)
    padded[:, _BORDER:-_BORDER, _BORDER:-_BORDER] = patches
    values = padded.reshape(count, _SIDE**2, channels)
    for layer, (weights, bias) in zip(_LAYERS, _split(parameters, channels), strict=True):
        if layer is _HEAD[0]:
            inputs.append(values)
            values = np.zeros((count, 14 * _COLUMNS, WIDTH), np.float32)
            _pool(inputs[-1], _POOLED, _PROFILES, values)
        inputs.append(values)
        values = layer.forward(values, weights, bias)
    logits = values[..., 0].take(_OUTPUTS, axis=1) + parameters[: len(POSITIONS)]
    chances = np.exp(logits - logits.max(axis=2, keepdims=True))
    slopes = values[..., 1].take(_OUTPUTS, axis=1).mean(axis=2) * (POSITIONS[1] - POSITIONS[0])
    return Prediction(chances / chances.sum(axis=2, keepdims=True), slopes), inputs


@compiled_sums
def _pool(trunk: np.ndarray, pooled: np.ndarray, profiles: np.ndarray, out: np.ndarray) -> None:
    use_widest_vectors()
    length = pooled.shape[2]
    for sample in range(len(trunk)):
        own, result = trunk[sample], out[sample]
        for side in range(4):
            for position in range(pooled.shape[1]):
                mean = most = moment = load(own, 0, WIDTH)  # zeros, from the border
                for k in range(length):
                    values = load(own, pooled[side, position, k] * WIDTH, WIDTH)
                    mean, most = mean + values * (1 / length), minimum(most, values * -1)
                    moment = moment + values * ((4 * k + 2 - 2 * length) / length**2)
                store(result, profiles[side, 0, position] * WIDTH, mean)
                store(result, profiles[side, 1, position] * WIDTH, most * -1)
                store(result, profiles[side, 2, position] * WIDTH, moment)


@compiled_sums
def _unpool(
    trunk: np.ndarray,
    values: np.ndarray,
    gradient: np.ndarray,
    pooled: np.ndarray,
    profiles: np.ndarray,
    out: np.ndarray,
) -> None:
    """Pass the gradient of `_pool`'s `values` back, and through the trunk's last ReLU."""
    use_widest_vectors()
    length = pooled.shape[2]
    for sample in range(len(trunk)):
        own, back, result = trunk[sample], gradient[sample], out[sample]
        for side in range(4):
            for position in range(pooled.shape[1]):
                rows = profiles[side, :, position]
                mean, most = load(back, rows[0] * WIDTH, WIDTH), load(back, rows[1] * WIDTH, WIDTH)
                moment = load(back, rows[2] * WIDTH, WIDTH)
                highest = load(values[sample], rows[1] * WIDTH, WIDTH)
                for k in range(length):
                    at = pooled[side, position, k] * WIDTH
                    cell = load(own, at, WIDTH)
                    total = mean * (1 / length) + moment * ((4 * k + 2 - 2 * length) / length**2)
                    total = total + most + where_positive(most, highest + cell * -1) * -1
                    store(result, at, load(result, at, WIDTH) + where_positive(total, cell))
