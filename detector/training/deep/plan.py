"""How many examples each pass over the views takes, for training on a network."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from detector.config import Settings
from detector.features.window import Window
from detector.geometry.boxes import sizes
from detector.training.dataset import TrainingSet
from detector.training.deep.network import choose_steps
from detector.training.deep.regions import objects_of
from detector.training.deep.views import View
from detector.training.hyperparameters import DEEP_EFFORTS

_CELLS_PER_OBJECT, _FEWEST_CELLS = 60, 12_000  # for the dense head
_MOST_COPIES, _MOST_JITTERED = 8, 40  # of one object
_PROPOSALS = (4, 40)  # the fewest and the most from a view without objects


class Plan(NamedTuple):
    """What every pass over the views needs."""

    labels: Sequence[str]
    window: Window
    steps: tuple[int, ...]
    is_rotated: bool
    seed: int
    extents: np.ndarray  # the sizes of some objects
    cells: float  # for the head, for each unit of a view's `view_weight`
    jittered: float  # for the regressor, for each object
    copies: np.ndarray  # for the classifiers, of each object of a label
    proposals: int  # and from a view without objects


def view_weight(objects: int) -> float:
    """Return a view's share of the head's cells. A crowd's objects are alike, so each gets less."""
    return (objects + 2) ** 0.7


def make_plan(data: TrainingSet, views: Sequence[View], window: Window, settings: Settings) -> Plan:
    assert window.network
    effort, is_rotated = DEEP_EFFORTS[settings.effort], bool(settings.rotation)
    boxes, kinds = zip(
        *(objects_of(view.sample, data.labels, is_rotated) for view in views), strict=True
    )
    counts = np.bincount(np.concatenate(kinds), minlength=len(data.labels)).clip(1)
    cells = min(max(_CELLS_PER_OBJECT * counts.sum(), _FEWEST_CELLS), effort.cells)
    # A rare label gets more copies of each box, by the root of its rarity.
    copies = (effort.positives / np.sqrt(counts).sum() / np.sqrt(counts)).clip(max=_MOST_COPIES)
    return Plan(
        data.labels,
        window,
        choose_steps(data, window.network.input_size),
        is_rotated,
        settings.seed,
        extents=sizes(np.concatenate(boxes))[:: counts.sum() // 200 + 1],
        cells=cells / sum(view_weight(len(each)) for each in boxes),
        jittered=min(effort.jittered / counts.sum(), _MOST_JITTERED),
        copies=copies,
        proposals=int(np.clip(effort.proposals // len(views), *_PROPOSALS)),
    )
