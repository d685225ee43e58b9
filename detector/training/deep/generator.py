"""Fit the dense proposal generator: its head and its box regressor."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from detector.columns import Columns
from detector.config import Settings
from detector.features.warping import warp_windows
from detector.geometry.boxes import centres, move_boxes, sizes
from detector.model.box_regressor import BoxRegressor
from detector.model.kernel_machine import Projection
from detector.model.proposals.dense import Dense, to_decisions
from detector.model.proposals.top_k import TopK
from detector.runtime.cluster import map_on_cluster
from detector.runtime.memory import trim_heap
from detector.runtime.progress import track
from detector.training.dataset import Source, TrainingSet
from detector.training.deep import head
from detector.training.deep.plan import Plan, view_weight
from detector.training.deep.regions import (
    jitter_objects,
    objects_of,
    scatter_boxes,
)
from detector.training.deep.views import View
from detector.training.hyperparameters import DEEP_EFFORTS, HEAD_WEIGHT
from detector.training.regression import fit_regressor
from detector.training.transforms import (
    PROJECTION_ROWS,
    fit_projection,
    map_gains,
    regression_gains,
)

_LOW_THRESHOLD = float(to_decisions(0.01))
_EPOCHS, _HEAD_RATE = 6, 0.003
_LAST_SHARE = 0.3  # of the steps, which are taken again on every fold
_RIDGE = 3.0
_TOP_K = (100, 2000)  # its range; within that, three for each object of the fullest image


@dataclass(frozen=True, eq=False)
class _Jittered(Columns):
    vectors: np.ndarray
    corrections: np.ndarray
    folds: np.ndarray


def fit_generators(
    data: TrainingSet,
    views: Sequence[View],
    plan: Plan,
    folds: Sequence[int],
    settings: Settings,
) -> tuple[dict[int | None, Dense], Projection]:
    """Return a generator without each of the folds and, under None, one that has seen them all.

    Also return the projection of a box's vector, which is fitted in the same pass.
    """
    sampled = map_on_cluster(partial(_sample_view, plan, PROJECTION_ROWS / len(views)), views)
    some_cells, some_jittered, others = zip(
        *track(sampled, "Cutting examples", len(views)), strict=True
    )
    cells, jittered = head.Cells.joined(some_cells), _Jittered.joined(some_jittered)
    del some_cells, some_jittered
    trim_heap()
    typical = np.vstack([*others, jittered.vectors[:: len(jittered) // (PROJECTION_ROWS // 2) + 1]])
    gains, components = map_gains(plan.window), DEEP_EFFORTS[settings.effort].components
    projection = fit_projection(typical, gains, components, np.empty((len(gains), 0)))

    random, generators = np.random.default_rng(settings.seed), dict[int | None, Dense]()
    counts = [len(objects_of(s.sample, data.labels, False)[0]) for s in data.sources]
    for fold in folds if data.is_trial else (*folds, None):
        rows, count, rate = np.flatnonzero(cells.folds != fold), _EPOCHS * len(cells), _HEAD_RATE
        if fold is None and generators:  # it goes on from the last
            count, rate = int(_LAST_SHARE * count), rate / 2
        else:
            parameters = head.initial_parameters(random)
        parameters = head.descend(parameters, cells, rows, count, rate, plan.is_rotated, random)
        own = jittered[jittered.folds != fold]
        gains = regression_gains(plan.window)
        generators[fold] = Dense(
            window=plan.window,
            min_size=max(float(plan.extents[:, 1].min()) / 3, 1),
            max_size=None,
            threshold=_LOW_THRESHOLD,
            low_threshold=_LOW_THRESHOLD,
            top_k=_choose_top_k(max(counts), data.sources, plan),
            weight=HEAD_WEIGHT,
            head=head.make_head(parameters, plan.steps),
            regressors=(fit_regressor(own.vectors, own.corrections, gains, _RIDGE),),
            roundness=1.0 if plan.is_rotated else None,
        ).with_sizes(settings.min_size, settings.max_size)
    return {None: generators[fold]} | generators, projection


def _choose_top_k(most_objects: int, sources: Sequence[Source], plan: Plan) -> TopK:
    assert plan.window.network
    shapes = [plan.window.network.input_size.shape(each.sample.size) for each in sources]
    scanned = np.median(np.prod(shapes, axis=1)) * sum(step**-2 for step in plan.steps)
    windows = int(np.clip(3 * most_objects, *_TOP_K))
    return TopK(windows, float(min(windows / scanned, 1)), to_decisions(0.3))


def _sample_view(
    plan: Plan, typical: float, view: View
) -> tuple[head.Cells, _Jittered, np.ndarray]:
    """Return examples for the head and for the regressor, and a few vectors of background."""
    (pyramid, sample), random, fold = view.open(), view.random(plan.seed), view.source.fold
    window = view.window(plan.window)
    assert window.network
    cells = window.network.cells(pyramid)
    objects, _ = objects_of(sample, plan.labels, plan.is_rotated)
    in_cells = move_boxes(objects, centres(objects) / cells.strides, sizes(objects) / cells.strides)
    count = int(plan.cells * view_weight(len(objects))) + 1
    inputs, targets = head.sample_cells(cells, in_cells, plan.steps, count, random)
    boxes, truth = jitter_objects(objects, plan.jittered, 1, random)
    vectors = warp_windows(pyramid, window, boxes)
    corrections = BoxRegressor.corrections(boxes, truth)
    near, _ = jitter_objects(objects, typical / 4 / max(len(objects), 1), 2.5, random)
    extents = random.choice(plan.extents, int(typical / 4 + random.random()))
    others = np.vstack([near, scatter_boxes(extents, sample.size, plan.is_rotated, random)])
    return (
        head.Cells(inputs, targets, np.full(count, fold)),
        _Jittered(vectors, corrections, np.full(len(boxes), fold)),
        warp_windows(pyramid, window, others),
    )
