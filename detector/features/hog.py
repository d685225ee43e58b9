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
from detector.runtime.lanes import every_fourth, fold, load, minimum, store, total

CHANNELS = CELLS.depth
DIRECTIONS = 16
CLIP = np.float32(0.2)  # no single edge outweighs this share of its neighbourhood
NOISE = 0.5  # a gradient of this many grey levels counts as flat
_GAIN = np.float32(127 / (4 * CLIP))
_TEXTURE_GAIN = np.float32(127 / (8 * CLIP))
_ROUND = np.float32(0.5)
_SLOTS = 4 * (DIRECTIONS + 1)  # of a block: four cells for each direction, the first one twice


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
    blocks = out.shape[1] + 3
    slots = np.zeros((2, blocks * cell), np.int32)
    slots[0] = np.arange(blocks * cell) // cell * _SLOTS
    shapes = (2, blocks * cell), (3, blocks - 1, DIRECTIONS), (2, blocks - 1), (2, blocks - 2)
    weights, histograms, energies, norms = (np.zeros(shape, np.float32) for shape in shapes)
    rows = np.empty(blocks * _SLOTS, np.float32), weights, histograms, energies, norms
    _describe(np.ascontiguousarray(grey), _bilinear_shares(cell), slots, *rows, out)


@compiled
def _describe(
    grey: np.ndarray,
    shares: np.ndarray,
    slots: np.ndarray,
    votes: np.ndarray,
    weights: np.ndarray,
    histograms: np.ndarray,
    energies: np.ndarray,
    norms: np.ndarray,
    cells: np.ndarray,
) -> None:
    """Stream down the image, keeping three rows of histograms.

    A block is the square between four cell centres; its pixels vote for those four cells.
    """
    cell, block_slot, slot = len(shares), slots[0], slots[1]
    flat = np.float32(4 * (NOISE * cell * cell) ** 2)
    for row in range(cells.shape[0] + 3):
        votes[:] = 0
        for y in range(cell):
            _gradients(grey, row * cell + y + 1, block_slot, slot, weights[0], weights[1])
            _vote(slot, weights[0], weights[1], shares[y], votes)
        finished, now, before = histograms[(row + 2) % 3], row % 2, (row + 1) % 2
        _collect(votes, finished, histograms[row % 3], energies[now])
        _block_norms(energies[before], energies[now], flat, norms[now])
        if row >= 3:
            _normalise(histograms[(row + 1) % 3], norms[before], norms[now], cells[row - 3])


@cache
def _bilinear_shares(cell: int) -> np.ndarray:
    """[y, x, k]: a pixel's shares for its four cells, laid out for the k-th of two directions."""
    down, right = (np.mgrid[:cell, :cell] + 0.5) / cell
    four = np.dstack([y * x for y in (1 - down, down) for x in (1 - right, right)])
    shares = np.zeros((cell, cell, 2, 8), np.float32)
    shares[:, :, 0, :4] = shares[:, :, 1, 4:] = four
    return shares


@helper
def _gradients(
    grey: np.ndarray,
    y: int,
    block_slot: np.ndarray,
    slot: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
) -> None:
    """One row, free of branches: where each pixel votes, and how much for each direction."""
    above, here, below = grey[y - 1], grey[y], grey[y + 1]
    real = np.float32
    for x in range(len(slot)):
        dx, dy = real(here[x + 2]) - real(here[x]), real(below[x + 1]) - real(above[x + 1])
        # The angle in units of 22.5°, from a parabola that follows arctan within 0.3°.
        slope = min(abs(dx), abs(dy)) / max(abs(dx), abs(dy), real(1))
        angle = slope * (real(2.695) - real(0.695) * slope)
        angle = real(4) - angle if abs(dy) > abs(dx) else angle
        angle = real(8) - angle if dx < 0 else angle
        angle = real(16) - angle if dy < 0 else angle
        direction, magnitude = np.floor(angle), np.sqrt(dx * dx + dy * dy)
        slot[x] = block_slot[x] + np.int32(real(4) * direction)
        share = magnitude * (angle - direction)
        lower[x], upper[x] = magnitude - share, share


@helper
def _vote(
    slot: np.ndarray, lower: np.ndarray, upper: np.ndarray, shares: np.ndarray, votes: np.ndarray
) -> None:
    """One vector add for each pixel. Going block by block, no add waits for the one before."""
    cell = len(shares)
    for first in range(cell):
        for_lower, for_upper = load(shares, 16 * first, 8), load(shares, 16 * first + 8, 8)
        for block in range(len(slot) // cell):
            x = np.uintp(first + block * cell)
            vote = for_lower * lower[x] + for_upper * upper[x]
            store(votes, slot[x], load(votes, slot[x], 8) + vote)


@helper
def _collect(votes: np.ndarray, above: np.ndarray, below: np.ndarray, energy: np.ndarray) -> None:
    """A row of blocks finishes the row of histograms above it, and starts the one below."""
    for at in range(0, len(votes), _SLOTS):
        store(votes, at, load(votes, at, 4) + load(votes, at + 4 * DIRECTIONS, 4))
    for column in range(len(energy)):
        left, right, at = column * _SLOTS, (column + 1) * _SLOTS, column * DIRECTIONS
        from_left, from_right = load(votes, left, 64), load(votes, right, 64)
        whole = load(above, at, 16) + every_fourth(from_left, 1) + every_fourth(from_right, 0)
        store(above, at, whole)
        store(below, at, every_fourth(from_left, 3) + every_fourth(from_right, 2))
        energy[column] = total(fold(whole) * fold(whole))


@helper
def _block_norms(above: np.ndarray, below: np.ndarray, flat: np.float32, norms: np.ndarray) -> None:
    for x in range(len(norms)):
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
        for k in range(4):
            norm = above[x + k % 2] if k < 2 else below[x + k % 2]
            clipped = minimum(unsigned * norm, CLIP)
            signed_sum = signed_sum + minimum(signed * norm, CLIP)
            unsigned_sum = unsigned_sum + clipped
            out[x, 24 + k] = np.uint8(total(clipped) * _TEXTURE_GAIN + _ROUND)
        store(out, x * CHANNELS, signed_sum * _GAIN + _ROUND)
        store(out, x * CHANNELS + DIRECTIONS, unsigned_sum * _GAIN + _ROUND)
