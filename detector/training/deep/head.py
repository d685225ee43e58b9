"""Fit the dense head: sample cells with their targets, and descend on a perceptron's loss."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from detector.columns import Columns
from detector.features.pooling import ZERO, PooledMap
from detector.geometry.boxes import centres, sizes
from detector.geometry.rotated import angles, rotation_matrices
from detector.model.dense_head import (
    INPUT_UNIT,
    INPUTS,
    OBJECT_CELLS,
    OFFSET,
    OUTPUTS,
    SIZE,
    DenseHead,
    describe_cells,
    encode_boxes,
    logistic,
)
from detector.refinement.adamw import AdamW
from detector.runtime.products import aligned
from detector.runtime.progress import track
from detector.runtime.threads import map_on_threads

_WIDTHS = (INPUTS, 192, 128, OUTPUTS)
_CHUNK, _CHUNKS = 160, 2  # cells that a thread takes, and chunks in a batch
_DECAY, _DROPOUT, _CONTRAST = 0.2, 0.1, 0.2  # the last two disturb the inputs
_NEAR_SHARE = 0.6  # of the cells, which are drawn near an object's centre
_ZOOM = 0.15  # standard deviation of the log: so that a size is told by extent, not by looks
_WIDTH, _NARROWEST = 0.17, 0.55  # of the peak on an object: a share of its sides, and cells
_OCTAVES, _FADE = 0.5, 0.3  # a level has the objects so near its own size, and then loses them
_LEAST_PEAK = 0.15  # of the cells that learn an object's box
_KNEE = 0.1  # of the loss on boxes, which is quadratic below and linear above
_MOST_PAIRS = 1_000_000  # of a cell and an object, at once


@dataclass(frozen=True, eq=False)
class Cells(Columns):
    inputs: np.ndarray
    targets: np.ndarray  # as the head's outputs, but with chances for logits
    folds: np.ndarray


def sample_cells(
    cells: PooledMap,
    boxes: np.ndarray,
    steps: Sequence[int],
    count: int,
    random: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Return inputs and targets at places off the grid. `boxes` are in cells of the map."""
    levels, near = np.array(steps), int(_NEAR_SHARE * count) * bool(len(boxes))
    objects = boxes[random.integers(len(boxes), size=near)] if near else boxes[:0]
    wanted = np.sqrt(sizes(objects).prod(axis=1)) / OBJECT_CELLS * 2 ** random.normal(0, 0.55, near)
    own = levels[np.abs(np.log(wanted[:, None] / levels)).argmin(axis=1)]
    spreads = np.maximum(_WIDTH * sizes(objects), 0.45 * own[:, None])
    offsets = random.normal(size=(near, 2)) * spreads * random.choice([0.8, 2], (near, 1))
    offsets = (rotation_matrices(angles(objects)) @ offsets[..., None])[..., 0]
    anywhere = random.random((count - near, 2)) * cells.shape[::-1]
    places = np.vstack([centres(objects) + offsets, anywhere])
    level = np.append(own, random.choice(levels, count - near, p=1 / levels / (1 / levels).sum()))
    zooms = level * np.exp(random.normal(0, _ZOOM, count))
    targets = np.zeros((count, OUTPUTS), np.float32)
    for rows in (
        np.array_split(np.arange(count), count * len(boxes) // _MOST_PAIRS + 1) if near else ()
    ):
        ends = level[rows] == steps[0], level[rows] == steps[-1]
        targets[rows] = _make_targets(places[rows], zooms[rows], *ends, boxes)
    return describe_cells(cells, places, zooms[:, None].repeat(2, axis=1)), targets


def _make_targets(
    places: np.ndarray,
    steps: np.ndarray,
    is_finest: np.ndarray,
    is_coarsest: np.ndarray,
    boxes: np.ndarray,
) -> np.ndarray:
    """Give each cell the object whose peak is highest there. The end levels take all beyond."""
    offsets = (centres(boxes) - places[:, None]) / steps[:, None, None]
    extents = sizes(boxes) / steps[:, None, None]
    along = np.einsum("bij,cbi->cbj", rotation_matrices(angles(boxes)), offsets)
    peaks = np.exp(-((along / np.maximum(_WIDTH * extents, _NARROWEST)) ** 2).sum(axis=2) / 2)
    octaves = np.log2(np.sqrt(extents.prod(axis=2)) / OBJECT_CELLS)
    smaller = ((np.abs(offsets).max(axis=2) < 0.75) & (octaves < -_OCTAVES)).any(axis=1)
    excess = np.maximum(octaves * ~is_coarsest[:, None], -octaves * ~is_finest[:, None]) - _OCTAVES
    peaks *= np.exp(-((excess.clip(0) / _FADE) ** 2) / 2)
    own = np.arange(len(places)), peaks.argmax(axis=1)
    encoded = encode_boxes(offsets[own], extents[own], np.radians(angles(boxes))[own[1]])
    return np.column_stack([peaks[own], smaller, encoded])


def initial_parameters(random: np.random.Generator) -> np.ndarray:
    parameters = np.zeros(sum((a + 1) * b for a, b in pairwise(_WIDTHS)), np.float32)
    for weights, _ in (layers := _split_layers(parameters)):
        weights[:] = random.normal(0, len(weights) ** -0.5, weights.shape)
    layers[-1][0][:] *= 0.1
    return parameters


def descend(
    parameters: np.ndarray,
    cells: Cells,
    rows: np.ndarray,
    count: int,
    rate: float,
    is_rotated: bool,
    random: np.random.Generator,
) -> np.ndarray:
    """Return the parameters after `count` cells from `rows`. Threads do not change the result."""
    batches = random.choice(rows, (count // (_CHUNK * _CHUNKS) + 1, _CHUNKS, _CHUNK))
    optimiser = AdamW(parameters, len(batches), rate, _DECAY)

    def chunk_gradient(task: tuple[np.ndarray, np.random.Generator]) -> np.ndarray:
        some, own = task
        inputs = np.subtract(cells.inputs[some], ZERO, dtype=np.float32)
        inputs *= (own.random(INPUTS) > _DROPOUT) / np.float32((1 - _DROPOUT) * INPUT_UNIT)
        inputs *= own.uniform(1 - _CONTRAST, 1 + _CONTRAST, (len(some), 1)).astype(np.float32)
        return loss_and_gradient(optimiser.parameters, inputs, cells.targets[some], is_rotated)[1]

    for batch in track(batches, "Learning where objects are", len(batches)):
        first, second = map_on_threads(
            chunk_gradient, list(zip(batch, random.spawn(2), strict=True))
        )
        optimiser.step(np.add(first, second, out=first))
    return optimiser.parameters


def loss_and_gradient(
    parameters: np.ndarray, inputs: np.ndarray, targets: np.ndarray, is_rotated: bool
) -> tuple[float, np.ndarray]:
    """Return cross-entropy on the logits plus smooth L1 on the boxes, and its gradient."""
    layers, values = _split_layers(parameters), [inputs]
    for weights, bias in layers[:-1]:
        values.append(np.maximum(values[-1] @ weights + bias, 0))
    outputs = values[-1] @ layers[-1][0] + layers[-1][1]
    logits, chances, peaks = outputs[:, :2], targets[:, :2], targets[:, :1]
    gains = np.zeros(OUTPUTS, parameters.dtype)
    gains[OFFSET], gains[SIZE], gains[SIZE.stop :] = 2, 1, np.multiply((2, 0.3, 0.3), is_rotated)
    errors, shares = (outputs - targets) * gains, peaks * (peaks > _LEAST_PEAK)
    slopes = (errors / _KNEE).clip(-1, 1)
    loss = (shares * slopes * (errors - slopes * _KNEE / 2)).sum()
    loss += ((np.logaddexp(0, logits) - chances * logits) * (2, 0.5)).sum()
    back = shares * slopes * gains
    back[:, :2] = (logistic(logits) - chances) * (2, 0.5)
    back /= len(inputs)
    gradient = np.empty_like(parameters)
    for k, (of_weights, of_bias) in reversed(list(enumerate(_split_layers(gradient)))):
        np.matmul(values[k].T, back, out=of_weights)
        of_bias[:] = back.sum(axis=0)
        back = (back @ layers[k][0].T) * (values[k] > 0) if k else back
    return float(loss) / len(inputs), gradient


def make_head(parameters: np.ndarray, steps: tuple[int, ...]) -> DenseHead:
    """Round the first layer to bytes."""
    (first, second, third), biases = zip(*_split_layers(parameters.copy()), strict=True)
    units = np.abs(first).max(axis=0).clip(1e-12) / 127
    whole = aligned(np.rint(first / units).astype(np.int8).T)
    return DenseHead(steps, whole, units / INPUT_UNIT, (second, third), biases)


def _split_layers(flat: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return each layer's weights and bias, as views."""
    shapes = [(before + 1, after) for before, after in pairwise(_WIDTHS)]
    parts = np.split(flat, np.cumsum([a * b for a, b in shapes])[:-1])
    layers = [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]
    return [(each[:-1], each[-1]) for each in layers]
