"""The dense head: a small perceptron from the surroundings of a cell to the object there.

It runs on several levels, whose cells double in size. Each finds the objects that are about
`OBJECT_CELLS` of its cells across, and all share the weights.
"""

from functools import cached_property
from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta

from detector.features.pooling import DEPTH, ZERO, PooledMap
from detector.geometry.boxes import around
from detector.geometry.rotated import rotate_box_axes, rotate_boxes
from detector.model.record import Record
from detector.runtime.libraries import single_threaded_blas
from detector.runtime.products import dot_products
from detector.runtime.threads import map_on_threads


class Ring(NamedTuple):
    """Square blocks around a cell, each of which gives the mean of its first few channels."""

    offsets: np.ndarray  # of their centres, in cells: (blocks, 2)
    side: int
    depth: int

    @classmethod
    def of(cls, distance: int, side: int, depth: int, spacing: int = 1) -> "Ring":
        grid = np.mgrid[-distance : distance + 1 : spacing, -distance : distance + 1 : spacing]
        offsets = grid.reshape(2, -1)[::-1].T
        return cls(offsets[np.abs(offsets).max(axis=1) == distance], side, depth)


RINGS = (Ring.of(0, 1, DEPTH), Ring.of(1, 1, DEPTH), Ring.of(2, 1, 16), Ring.of(3, 3, 32, 3))
INPUTS = sum(len(ring.offsets) * ring.depth for ring in RINGS)
INPUT_UNIT = 16  # bytes to 1, in the perceptron's input
OBJECT_CELLS = 3.0

# Its outputs. The first two are logits: of an object's centre being here, and of a smaller one's.
CENTRE, SMALLER, OFFSET, SIZE, ANGLE = 0, 1, slice(2, 4), slice(4, 6), slice(6, 9)
OUTPUTS = 9
_WORTH_A_LOOK = -2.0  # the logit of `SMALLER`, from which the finest level is run
_REACH = 3  # cells, of the furthest block's centre
_AT_ONCE = 512  # cells


class Peaks(NamedTuple):
    chances: np.ndarray  # of an object's centre
    boxes: np.ndarray  # in cells of the map


class DenseHead(Record, frozen=True):
    """Its first layer multiplies bytes, since that is nearly all the work."""

    steps: Annotated[
        tuple[Annotated[int, Meta(ge=1, le=4096)], ...], Meta(min_length=1, max_length=13)
    ]
    first: np.ndarray  # int8 (units, INPUTS)
    scales: np.ndarray  # float32: the worth of each row's unit
    later: tuple[np.ndarray, np.ndarray]  # float32 (units before, units after)
    biases: tuple[np.ndarray, np.ndarray, np.ndarray]

    def scan(self, cells: PooledMap, least: float, is_rotated: bool) -> Peaks:
        """Return the cells, of any level, whose chance reaches `least`, with their boxes."""
        parts, wanted = [], None
        for step in sorted(self.steps, reverse=True):
            level = _Level(cells, step)
            places = np.indices(level.shape).reshape(2, -1)[::-1].T
            if wanted is not None and step == min(self.steps):  # it has most of the cells
                places = places[wanted[places[:, 1] // 2, places[:, 0] // 2]]
            outputs = self._predict_level(level, places)
            if step > min(self.steps):
                wanted = outputs[:, SMALLER].reshape(level.shape) > _WORTH_A_LOOK
            chances = logistic(outputs[:, CENTRE])
            found = chances >= least
            boxes = decode_boxes(outputs[found], (places[found] + 0.5) * step, step, is_rotated)
            parts.append((chances[found], boxes))
        return Peaks(*map(np.concatenate, zip(*parts, strict=True)))

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        """Return the outputs for rows of `describe_cells`."""
        x = dot_products(inputs, self.first).astype(np.float32)
        x *= self.scales
        x += self._first_bias
        with single_threaded_blas:
            for weights, bias in zip(self.later, self.biases[1:], strict=True):
                x = np.maximum(x, 0, out=x) @ weights + bias
        return x

    def check(self) -> None:
        self.expect("first", np.int8, None, INPUTS, most=127)
        self.expect("scales", np.float32, len(self.first))
        widths = len(self.first), self.later[0].shape[-1], OUTPUTS
        shapes = [widths[:2], widths[1:], *((width,) for width in widths)]
        arrays = [(each.shape, each.dtype) for each in (*self.later, *self.biases)]
        if arrays != [(shape, np.float32) for shape in shapes]:
            raise ValueError("a dense head's layers do not fit each other")
        if list(self.steps) != [self.steps[0] << k for k in range(len(self.steps))]:
            raise ValueError("a dense head's levels do not double")

    def _predict_level(self, level: "_Level", places: np.ndarray) -> np.ndarray:
        chunks = np.split(places, range(_AT_ONCE, len(places), _AT_ONCE))
        return np.concatenate(map_on_threads(lambda c: self.predict(level.describe(c)), chunks))

    @cached_property
    def _first_bias(self) -> np.ndarray:
        return self.biases[0] - ZERO * self.first.sum(axis=1, dtype=np.float32) * self.scales


class _Level:
    """Gives what `describe_cells` would for the cells of one grid, but pools each block once."""

    def __init__(self, cells: PooledMap, step: int) -> None:
        self.shape = rows, columns = tuple(-(-side // step) for side in cells.shape)
        grid = np.mgrid[-_REACH : rows + _REACH, -_REACH : columns + _REACH]
        middles, self._width = (grid.reshape(2, -1)[::-1].T + 0.5) * step, columns + 2 * _REACH
        depths = {ring.side: ring.depth for ring in sorted(RINGS, key=lambda ring: ring.depth)}
        self._blocks = {
            side: cells.means(middles, np.full(2, side * step), depth)
            for side, depth in depths.items()
        }

    def describe(self, places: np.ndarray) -> np.ndarray:
        indices, parts = (places + _REACH) @ (1, self._width), []
        for offsets, side, depth in RINGS:
            blocks = self._blocks[side].take(indices[:, None] + offsets @ (1, self._width), axis=0)
            parts.append(blocks[..., :depth].reshape(len(places), len(offsets) * depth))
        return np.hstack(parts)


def logistic(logits: np.ndarray) -> np.ndarray:
    return (1 + np.tanh(logits / 2, dtype=float)) / 2


def describe_cells(cells: PooledMap, centres: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Return the head's input at any places. `steps` are (n, 2): a level's cell, in x and y."""
    centres, steps = centres[:, None], steps[:, None]
    means = (cells.means(centres + r.offsets * steps, r.side * abs(steps), r.depth) for r in RINGS)
    return np.hstack([each.reshape(len(centres), each.shape[1] * each.shape[2]) for each in means])


def encode_boxes(offsets: np.ndarray, sizes: np.ndarray, radians: np.ndarray) -> np.ndarray:
    """Return the outputs from `OFFSET` on, for boxes that are given in cells of a level.

    A rectangle has four descriptions, and these values are the same for all: its elongation is a
    vector at twice its angle. A square has none, so four times the angle is given too.
    """
    logs = np.log(sizes / OBJECT_CELLS)
    mean, elongation = logs.mean(axis=1), (logs[:, 0] - logs[:, 1]) / 2
    along, across = elongation * np.cos(2 * radians), elongation * np.sin(2 * radians)
    logs = np.column_stack([mean + along, mean - along])
    offsets = offsets / np.maximum(OBJECT_CELLS * np.exp(logs), 2)
    return np.column_stack([offsets, logs, across, np.cos(4 * radians), np.sin(4 * radians)])


def decode_boxes(
    outputs: np.ndarray, centres: np.ndarray, step: int, is_rotated: bool
) -> np.ndarray:
    """Undo `encode_boxes`, for cells of this size. A rotated box has its long side along x."""
    logs = outputs[:, SIZE].clip(-3, 3).astype(float)
    sizes = OBJECT_CELLS * np.exp(logs)
    centres = centres + outputs[:, OFFSET] * np.maximum(sizes, 2) * step
    if not is_rotated:
        return around(centres, sizes * step)
    across, cos, sin = outputs[:, ANGLE].T
    twice = (logs[:, 0] - logs[:, 1]) / 2 + 1j * across.clip(-3, 3)
    radians = np.angle(cos + 1j * sin + 4 * twice**2) / 4  # the longer it is, the more that says
    elongation = (twice * np.exp(-2j * radians)).real[:, None] * (1, -1)
    sizes = OBJECT_CELLS * np.exp(logs.mean(axis=1, keepdims=True) + elongation)
    boxes = rotate_boxes(around(centres, sizes * step), np.degrees(radians))
    return rotate_box_axes(boxes, elongation[:, 0] < 0)
