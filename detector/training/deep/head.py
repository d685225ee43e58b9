"""Fit the dense head: kernel ridge regression from a cell's surroundings to nearby objects."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import scipy.linalg
from scipy.spatial.distance import cdist

from detector.columns import Columns
from detector.config import Settings
from detector.datasets.sample import Sample
from detector.features.deep import DEPTH, Network, PooledMap
from detector.features.pyramid import Pyramid
from detector.geometry.boxes import around, as_boxes, centres, sizes
from detector.geometry.overlap import best_ioa
from detector.model.dense_head import LENGTH, DenseHead, cell_centres, describe_cells
from detector.model.kernel_machine import Projection
from detector.runtime.cluster import map_on_cluster
from detector.runtime.products import aligned
from detector.runtime.progress import track
from detector.runtime.threads import map_on_threads
from detector.svm.coordinate import moments
from detector.svm.kernels import Kernel
from detector.svm.points import Form, Points
from detector.training.dataset import Source
from detector.training.transforms import fit_projection

_CELLS_PER_OBJECT, _FEWEST_CELLS, _MOST_CELLS = 100, 6000, 110_000  # that it learns from
_VECTORS, _COMPONENTS = 4000, 384
_GAMMA, _RIDGE = 1.0, 0.03  # a narrower kernel learns its own objects by heart
_WIDTH, _NARROWEST = 0.17, 0.55  # of the peak on an object: a share of its sides, and cells
_NEAR = 0.2  # of the peak: the cells that learn an object's box
_ZOOM = 0.15  # standard deviation of the log: so that a size is told by extent, not by looks
_AT_ONCE = 3000  # rows of the kernel


@dataclass(frozen=True, eq=False)
class _Cells(Columns):
    vectors: np.ndarray
    targets: np.ndarray  # as the head's outputs have them
    box_weights: np.ndarray
    known: np.ndarray  # for each label, whether the image's marks speak of it
    folds: np.ndarray


def fit_heads(
    network: Network, scenes: Sequence[Source], labels: Sequence[str], settings: Settings
) -> dict[int | None, DenseHead]:
    """Return a head without each fold and, under None, one that has seen them all."""
    sample = partial(_sample, network, labels, settings)
    few = scenes[:: len(scenes) // 100 + 1]
    unprojected = map_on_cluster(partial(sample, 3000 // len(few), None), few)
    vectors = _Cells.joined(list(unprojected)).vectors
    # The cell itself says what is there, and the blocks around it only where that ends.
    gains = np.full(LENGTH, 0.5)
    gains[:DEPTH] = 1
    projection = fit_projection(vectors, gains, _COMPONENTS, np.empty((len(gains), 0)))
    objects = sum(len(source.sample.boxes) for source in scenes)
    count = min(max(_CELLS_PER_OBJECT * objects, _FEWEST_CELLS), _MOST_CELLS)
    sampled = map_on_cluster(partial(sample, count // len(scenes) + 2, projection), scenes)
    cells = _Cells.joined(list(track(sampled, "Learning where objects are", len(scenes))))
    return _fit(cells, projection)


def _sample(
    network: Network,
    labels: Sequence[str],
    settings: Settings,
    count: int,
    projection: Projection | None,
    source: Source,
) -> _Cells:
    """Draw cells at random, those near a centre more often, and mirror half of them."""
    random, sample = source.random(settings.seed), source.sample
    cells = network.cells(Pyramid(sample.pixels(True), is_reused=True))
    places = cell_centres(cells)
    targets, box_weights, interest = _targets(cells, places, sample, labels)
    chances = interest / max(interest.sum(), 1e-9) * 1.5 + 1 / len(places)
    chances *= _are_known(cells, places, targets, sample)
    count *= bool(chances.any())
    drawn = random.random(count) * chances.sum()
    rows = np.searchsorted(chances.cumsum(), drawn).clip(max=len(places) - 1)
    zooms = np.exp(random.normal(0, _ZOOM, (count, 1)) + random.normal(0, _ZOOM / 2, (count, 2)))
    own, size = targets[rows], np.exp(targets[rows, 2:4])
    own[:, :2] *= np.maximum(size, 2) / zooms / np.maximum(size / zooms, 2)
    own[:, 2:4] -= np.log(zooms)
    if settings.mirror is not False:
        zooms[::2, 0] *= -1
        own[::2, 0] *= -1
    vectors = describe_cells(cells, places[rows], zooms[:, None])
    vectors = projection.apply(vectors) if projection else vectors
    whole = as_boxes([(0, 0, *sample.size)])
    known = [best_ioa(whole, sample.ignored_for(label))[0] < 1 for label in labels]
    columns = np.full((count, len(labels)), known), np.full(count, source.fold)
    return _Cells(vectors, own, box_weights[rows], *columns)


def _are_known(
    cells: PooledMap, places: np.ndarray, targets: np.ndarray, sample: Sample
) -> np.ndarray:
    """Rule out ignored regions and, with partial marks, cells where an object may be."""
    boxes = around(places * cells.strides, cells.strides)
    regions = sample.ignored[(sizes(sample.ignored) < sample.size).any(axis=1)]
    known, is_centre = best_ioa(boxes, regions) < 0.5, (targets[:, 4:] > 0).any(axis=1)
    if sample.is_partial and is_centre.any():
        own = cells.means(places, np.ones(places.shape)).astype(np.float32)
        looks = own[is_centre][:: is_centre.sum() // 100 + 1]
        is_like = cdist(own, looks).min(axis=1) < np.linalg.norm(own - own.mean(axis=0), axis=1)
        marks = np.vstack([sample.boxes, sample.rejected])
        known &= ~is_like | (best_ioa(boxes, marks) > 0)
    return known


def _targets(
    cells: PooledMap, places: np.ndarray, sample: Sample, labels: Sequence[str]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each cell's targets, the weight of its box, and how much it has to teach."""
    targets = np.zeros((len(places), 4 + len(labels)), np.float32)
    nearest, interest = np.zeros(len(places)), np.zeros(len(places))
    for box, label in zip(sample.boxes / np.tile(cells.strides, 2), sample.labels, strict=True):
        size, offsets = sizes(box), centres(box) - places
        distances = ((offsets / np.maximum(_WIDTH * size, _NARROWEST)) ** 2).sum(axis=1)
        peak, wider = np.exp(-distances / 2), np.exp(-distances / 6.0)
        interest += wider / max(wider.sum(), 1e-9) ** 0.7
        if label in labels:
            column, own = 4 + labels.index(label), peak > nearest
            targets[:, column] = np.maximum(targets[:, column], peak)
            targets[own, :2], targets[own, 2:4] = offsets[own] / np.maximum(size, 2), np.log(size)
            nearest = np.maximum(nearest, peak)
    targets[:, 4:] = 2 * targets[:, 4:] - 1
    return targets, nearest * (nearest > _NEAR), interest


def _fit(cells: _Cells, projection: Projection) -> dict[int | None, DenseHead]:
    """Solve by Nyström's method: only some of the cells are the kernel's vectors."""
    random = np.random.default_rng(0)
    chosen = np.argsort(random.exponential(size=len(cells)) / (0.3 + (cells.box_weights > 0)))
    vectors = aligned(cells.vectors[chosen[: min(_VECTORS, len(cells) // 10 + 1)]])
    gamma, basis = _GAMMA / moments(cells.vectors)[1], Points.of(vectors).tile(Form.BYTES)

    def kernel(rows: np.ndarray) -> np.ndarray:
        return Points.of(rows).tile(Form.BYTES).kernel(Kernel("gaussian", gamma), basis, np.float32)

    biases = np.full(cells.targets.shape[1], -1.0)
    biases[:4] = np.average(cells.targets[:, :4], 0, cells.box_weights + 1e-9)
    targets, penalty = (cells.targets - biases).astype(np.float32), _RIDGE * kernel(vectors)
    # Rows that learn from the same cells share one system, as all the labels usually do.
    masks, groups = np.unique(cells.known, axis=1, return_inverse=True)
    systems = [(np.arange(4), cells.box_weights)]
    systems += [(4 + np.flatnonzero(groups == k), mask) for k, mask in enumerate(masks.T)]
    coefficients: dict[int | None, np.ndarray] = defaultdict(
        lambda: np.empty((len(biases), len(vectors)))
    )
    for rows, weights in systems:
        for fold, solved in _ridge(cells, kernel, targets[:, rows], weights, penalty).items():
            coefficients[fold][rows] = solved
    return {
        fold: DenseHead(projection, gamma, vectors, each, biases)
        for fold, each in coefficients.items()
    }


def _ridge(
    cells: _Cells,
    kernel: Callable[[np.ndarray], np.ndarray],
    targets: np.ndarray,
    weights: np.ndarray,
    penalty: np.ndarray,
) -> dict[int | None, np.ndarray]:
    """Return the coefficients with every fold, and without each. Each fold is summed once."""
    size, folds = len(penalty), np.unique(cells.folds).tolist()

    def sums(fold: int) -> np.ndarray:
        rows = np.flatnonzero((cells.folds == fold) & (weights > 0))
        total = np.zeros((size, size + targets.shape[1]), np.float32)
        for part in np.array_split(rows, len(rows) // _AT_ONCE + 1):
            roots = np.sqrt(weights[part, None]).astype(np.float32)
            values = kernel(cells.vectors[part]) * roots
            total += np.hstack([values.T @ values, values.T @ (targets[part] * roots)])
        return total

    def solve(without: int | None) -> np.ndarray:
        total = np.zeros(parts[0].shape)
        for fold, part in zip(folds, parts, strict=True):
            total += part * (fold != without)
        system = total[:, :size] + penalty
        system[np.diag_indices(size)] += 1e-7 * np.trace(system)  # over the sums' rounding
        factor = scipy.linalg.cho_factor(system, overwrite_a=True, check_finite=False)
        return scipy.linalg.cho_solve(factor, total[:, size:], check_finite=False).T

    parts, wanted = map_on_threads(sums, folds), [None, *folds]
    return dict(zip(wanted, map_on_threads(solve, wanted, jobs=2), strict=True))
