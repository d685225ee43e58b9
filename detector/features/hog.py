"""Histograms of oriented gradients, as 32 bytes for each cell.

    0–15   gradient directions, 22.5° apart        24–27  texture under each of four normalisers
    16–23  the same, without their sign            28–31  zero: room for colour

These are Felzenszwalb's features with two departures: 16 directions instead of 18, so that a cell
and its colour fill half a cache line, and each gradient is shared between its two nearest
directions.
"""

from functools import cache

import numpy as np

from detector.features.extractor import CELLS, Extractor, Sampler
from detector.features.pyramid import Pyramid
from detector.runtime.compiled import compiled, helper
from detector.runtime.lanes import (
    every_fourth,
    fold,
    join,
    load,
    minimum,
    repeat,
    store,
    tile,
    total,
    use_widest_vectors,
)

CHANNELS = CELLS.depth
DIRECTIONS = 16
CLIP = np.float32(0.2)  # no single edge outweighs this share of its neighbourhood
NOISE = 0.5  # a gradient of this many grey levels counts as flat
_GAIN = np.float32(127 / (4 * CLIP))
_TEXTURE_GAIN = np.float32(127 / (8 * CLIP))
_ROUND = np.float32(0.5)
_TINY = np.float32(1e-30)  # changes no whole number but zero
_SLOTS = 4 * (DIRECTIONS + 1)  # of a block: four cells for each direction, the first one twice
_RUN = 384  # pixels of a row that vote at a time, so that their blocks stay in the level-1 cache


class Hog(Extractor):
    map, channels = CELLS, slice(0, 28)
    reach, cell_sizes = 0.5, (4, 6, 8)

    def extract(self, pyramid: Pyramid, sample: Sampler, cell: int, out: np.ndarray) -> None:
        hog(sample(pyramid.grey, cell, border(cell)), cell, out)

    def turn(self, weights: np.ndarray, degrees: float) -> np.ndarray:
        signed, unsigned, texture = np.split(weights, [DIRECTIONS, 3 * DIRECTIONS // 2], axis=-1)
        steps, rest = divmod(degrees * DIRECTIONS / 360, 1)
        directions = [
            (1 - rest) * np.roll(each, int(steps), -1) + rest * np.roll(each, int(steps) + 1, -1)
            for each in (signed, unsigned)
        ]
        return np.concatenate([*directions, texture.mean(-1, keepdims=True).repeat(4, -1)], -1)

    def grid_patterns(self) -> np.ndarray:
        """Faint noise has gradients at multiples of 45°, which fill every second direction."""
        patterns, stop = np.zeros((2, self.channels.stop)), 3 * DIRECTIONS // 2
        for row, own in zip(patterns, (slice(DIRECTIONS), slice(DIRECTIONS, stop)), strict=True):
            row[own] = (-1) ** np.arange(len(row[own])) / len(row[own]) ** 0.5
        return patterns

    def draw(self, values: np.ndarray, picture: np.ndarray, are_weights: bool) -> np.ndarray:
        """A star in each cell, whose strokes run along its edges and are as bright as strong."""
        thirds = np.split(values[..., : 3 * DIRECTIONS // 2], 3, axis=-1)
        # An edge counts in both of its signed channels and in its unsigned one.
        strengths = np.sum(thirds, axis=0).clip(0) if are_weights else (thirds[2] / 127) ** 2
        strengths = strengths / (strengths.max() or 1) if are_weights else strengths
        side = len(picture) // len(values)
        y, x = np.mgrid[:side, :side] - (side - 1) / 2
        angles = np.linspace(0, np.pi, DIRECTIONS // 2, endpoint=False)[:, None, None]
        strokes = (1.4 - abs(x * np.cos(angles) + y * np.sin(angles))).clip(0, 1)
        stars = (strengths[..., None, None] * strokes * (np.hypot(x, y) < side / 2)).max(axis=2)
        ink = stars.transpose(0, 2, 1, 3).reshape(*picture.shape[:2], 1)
        return 0.65 * picture * (1 - ink) + 255 * ink  # dimmed, so that the strokes show


EXTRACTOR = Hog()


def border(cell: int) -> int:
    """Pixels on each side of a cell that its features depend on."""
    return 3 * cell // 2 + 1


def hog(grey: np.ndarray, cell: int, out: np.ndarray) -> None:
    """Fill the map `out` from an image that has `border(cell)` pixels to spare all round."""
    if cell % 2 or grey.shape != tuple(n * cell + 2 * border(cell) for n in out.shape[:2]):
        raise ValueError(f"an image of shape {grey.shape} does not fit {out.shape} cells")
    block_slots, shares = _tables(cell)
    run = np.empty(_RUN, np.int32), np.empty(2 * _RUN, np.float32)
    votes = np.empty(_RUN // cell * _SLOTS, np.float32)
    histograms = np.empty((3, out.shape[1] + 2, DIRECTIONS), np.float32)
    sums = np.empty((2, 2, out.shape[1] + 2), np.float32)
    _describe(np.ascontiguousarray(grey), block_slots, shares, *run, votes, histograms, sums, out)


@cache
def _tables(cell: int) -> tuple[np.ndarray, np.ndarray]:
    """Where each pixel's block begins, and [y, x]: its shares for four cells, in two directions."""
    down, right = (np.mgrid[:cell, :cell] + 0.5) / cell
    shares = np.dstack([y * x for y in (1 - down, down) for x in (1 - right, right)] * 2)
    return np.arange(_RUN, dtype=np.int32) // cell * _SLOTS, shares.astype(np.float32)


@compiled
def _describe(
    grey: np.ndarray,
    block_slots: np.ndarray,
    shares: np.ndarray,
    slots: np.ndarray,
    weights: np.ndarray,
    votes: np.ndarray,
    histograms: np.ndarray,
    sums: np.ndarray,
    cells: np.ndarray,
) -> None:
    """Stream down the image, keeping three rows of histograms.

    A block is the square between four cell centres; its pixels vote for those four cells.
    """
    cell, columns, energies, norms = len(shares), histograms.shape[1], sums[0], sums[1]
    flat, step = np.float32(4 * (NOISE * cell * cell) ** 2), _RUN // cell - 1
    histograms[2], energies[1] = 0, 0
    for row in range(cells.shape[0] + 3):
        finished, started = histograms[(row + 2) % 3], histograms[row % 3]
        now, before = row % 2, (row + 1) % 2
        for first in range(0, columns, step):
            blocks = min(step, columns - first) + 1
            votes[: blocks * _SLOTS] = 0
            for y in range(cell):
                own = slots[: blocks * cell]
                _gradients(grey, row * cell + y + 1, first * cell, block_slots, own, weights)
                _vote(own, weights, shares[y], votes)
            _collect(votes, blocks, finished[first:], started[first:], energies[now, first:])
        _block_norms(energies[before], energies[now], flat, norms[now])
        if row >= 3:
            _normalise(histograms[(row + 1) % 3], norms[before], norms[now], cells[row - 3])


@helper
def _gradients(
    grey: np.ndarray,
    y: int,
    left: int,
    block_slots: np.ndarray,
    slots: np.ndarray,
    weights: np.ndarray,
) -> None:
    """Free of branches: where each pixel votes, and how much for each of two directions."""
    above, here, below = grey[y - 1, left:], grey[y, left:], grey[y + 1, left:]
    real, whole = np.float32, np.int32
    use_widest_vectors()
    for x in range(len(slots)):
        dx = real(whole(whole(here[x + 2]) - whole(here[x])))
        dy = real(whole(whole(below[x + 1]) - whole(above[x + 1])))
        # The angle in units of 22.5°, from a parabola that follows arctan within 0.3°.
        slope = min(abs(dx), abs(dy)) / (max(abs(dx), abs(dy)) + _TINY)
        angle = slope * (real(2.695) - real(0.695) * slope)
        angle = real(4) - angle if abs(dy) > abs(dx) else angle
        angle = real(8) - angle if dx < 0 else angle
        angle = real(16) - angle if dy < 0 else angle
        direction, magnitude = np.floor(angle), np.sqrt(dx * dx + dy * dy)
        slots[x] = block_slots[x] + whole(real(4) * direction)
        share = magnitude * (angle - direction)
        weights[2 * x], weights[2 * x + 1] = magnitude - share, share


@helper
def _vote(slots: np.ndarray, weights: np.ndarray, shares: np.ndarray, votes: np.ndarray) -> None:
    """One vector add for each pixel. Going block by block, no add waits for the one before."""
    for first in range(len(shares)):
        own, x = load(shares, 8 * first, 8), np.uintp(first)
        while x < np.uintp(len(slots)):  # a `range` is unrolled until the registers spill
            vote = repeat(load(weights, x + x, 2), 4) * own
            store(votes, slots[x], load(votes, slots[x], 8) + vote)
            x += np.uintp(len(shares))


@helper
def _collect(
    votes: np.ndarray, blocks: int, above: np.ndarray, below: np.ndarray, energy: np.ndarray
) -> None:
    """A row of blocks finishes the row of histograms above it, and starts the one below."""
    for at in range(0, blocks * _SLOTS, _SLOTS):
        store(votes, at, load(votes, at, 4) + load(votes, at + 4 * DIRECTIONS, 4))
    for column in range(blocks - 1):
        left, right, at = column * _SLOTS, (column + 1) * _SLOTS, column * DIRECTIONS
        from_left, from_right = load(votes, left, 64), load(votes, right, 64)
        whole = load(above, at, 16) + every_fourth(from_left, 1) + every_fourth(from_right, 0)
        store(above, at, whole)
        store(below, at, every_fourth(from_left, 3) + every_fourth(from_right, 2))
        energy[column] = total(fold(whole) * fold(whole))


@helper
def _block_norms(above: np.ndarray, below: np.ndarray, flat: np.float32, norms: np.ndarray) -> None:
    for x in range(len(norms) - 1):
        norms[x] = np.float32(1) / np.sqrt(above[x] + above[x + 1] + below[x] + below[x + 1] + flat)


@helper
def _normalise(
    histograms: np.ndarray, above: np.ndarray, below: np.ndarray, out: np.ndarray
) -> None:
    """Normalise each cell by each of the four 2×2 groups that hold it, clip, and sum."""
    for x in range(len(out)):
        signed = load(histograms, (x + 1) * DIRECTIONS, 16)
        unsigned = fold(signed)
        signed_sum, unsigned_sum = signed * 0, unsigned * 0
        for norm in (above[x], above[x + 1], below[x], below[x + 1]):
            signed_sum = signed_sum + minimum(signed * norm, CLIP)
            unsigned_sum = unsigned_sum + minimum(unsigned * norm, CLIP)
        norms = join(load(above, x, 2), load(below, x, 2))
        textures = fold(fold(fold(minimum(repeat(unsigned, 4) * tile(norms, 8), CLIP))))
        store(out, x * CHANNELS, signed_sum * _GAIN + _ROUND)
        store(out, x * CHANNELS + DIRECTIONS, unsigned_sum * _GAIN + _ROUND)
        store(out, x * CHANNELS + 24, textures * _TEXTURE_GAIN + _ROUND)
