"""Windows, scale ranges and suppression limits, worked out from the boxes."""

import logging
import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from detector.config import Settings
from detector.data.sample import Sample
from detector.data.wording import counted, first_few
from detector.detection.plan import Sweep
from detector.features import Feature
from detector.features.window import MAX_SIDE, Window
from detector.geometry.boxes import iou, share_inside, sizes
from detector.geometry.suppression import Overlap
from detector.model.parts import SizePrior
from detector.training.target import Target, touches_edge

log = logging.getLogger(__name__)

CROP_CELLS = 72  # cells on an object
TIGHT_CROP_CELLS = 90  # more, since the outermost are lost
BOX_CELLS = 48
_FEWEST_CELLS = 25  # on objects that have too few pixels for more
_THINNEST = 2.0  # cells across a long object
_MAX_UPSAMPLING = 4.0
_MAX_SHAPES = 3
_FEWEST_IN_SHAPE = 15
_ASPECT_REACH = 1.6  # one window serves aspect ratios within this factor of its own
_OUTLYING = 3.0  # times outside the usual sizes or aspect ratios


def crop_target(label: str, crops: Sequence[Sample], settings: Settings) -> Target:
    """One window. Where it can, it keeps the crops' own pixels."""
    features = settings.features or ("hog",)
    extents = sizes(np.concatenate([crop.boxes for crop in crops]))
    aspect = np.median(extents[:, 0] / extents[:, 1])
    size = np.median(np.sqrt(extents.prod(axis=1)))
    wanted = settings.object_cells or (CROP_CELLS if any(settings.margin) else TIGHT_CROP_CELLS)
    choices = (4, 6, 8) if "hog" in features else (2, 4)
    nearest = min(choices, key=lambda c: abs(math.log((size / c) ** 2 / wanted)))
    cell = settings.cell or nearest
    cells = max((size / cell) ** 2, 0.7 * wanted)
    shape = _object_shape(
        aspect, wanted if settings.object_cells or cells > 1.5 * wanted else cells
    )
    pitch = size / math.sqrt(shape.prod())
    # HOG gathers half a cell past the window. What lies outside the crop is made up, and a window
    # that saw it would learn to tell crops from scenes.
    room = np.array(settings.margin) / pitch - 0.5 * ("hog" in features)
    window = _window(features, cell, np.floor(shape + 2 * room.clip(max=1) + 0.4), shape, 0.2)
    smallest = min(window.object_height * cell, float(np.percentile(extents[:, 1], 10)))
    smallest = max(smallest, window.object_height * cell / _MAX_UPSAMPLING)
    return Target(label, _sweep(window, smallest, None, settings), Overlap())


def box_targets(label: str, samples: Sequence[Sample], settings: Settings) -> list[Target]:
    """One window for each shape that the label's boxes call for."""
    per_image = [s.boxes[[name == label for name in s.labels]] for s in samples]
    width, height = sizes(np.concatenate(per_image)).T
    aspects, size = width / height, np.sqrt(width * height)
    cut_off = np.concatenate([
        np.hstack(touches_edge(boxes, sample.size)).any(axis=1)
        for boxes, sample in zip(per_image, samples, strict=True)
    ])  # fmt: skip
    usual_sizes, usual_aspects = _usual(size), _usual(aspects)
    usual = _within(size, usual_sizes) & _within(aspects, usual_aspects)
    names = np.repeat([sample.name for sample in samples], [len(boxes) for boxes in per_image])
    if not usual.all():
        odd = zip(names[~usual], width[~usual], height[~usual], strict=True)
        log.warning(
            "Left out %s of %s for an outlying size or shape: %s",
            counted(int((~usual).sum()), "box"),
            label,
            first_few([f"{w:.0f}×{h:.0f} in {name}" for name, w, h in odd]),
        )
    # A cut-off box says little about the object's shape.
    typical = usual & ~cut_off if (usual & ~cut_off).sum() > usual.sum() / 2 else usual
    overlap, overhang = overlap_limits(per_image), 0.4 if cut_off.mean() > 0.1 else 0.2
    bounds = [usual_aspects[0], *_shape_bounds(aspects[typical]), usual_aspects[1]]
    targets, is_told_sizes = [], settings.min_size or settings.max_size
    for shapes in pairwise(bounds):
        members = typical & _within(aspects, shapes)
        sweep = _box_sweep(float(np.median(aspects[members])), size[members], overhang, settings)
        prior = None if is_told_sizes else SizePrior.of(np.column_stack([width, height])[members])
        targets.append(Target(label, sweep, overlap, shapes, usual_sizes, prior))
    return targets


def _box_sweep(aspect: float, size: np.ndarray, overhang: float, settings: Settings) -> Sweep:
    small, usual = np.percentile(size, [5, 50])
    cells = settings.object_cells or np.clip((usual / 4) ** 2, _FEWEST_CELLS, BOX_CELLS)
    shape = _object_shape(aspect, cells)
    side = math.sqrt(shape.prod())
    cell = settings.cell or next((c for c in (8, 6) if c * side <= 1.1 * small), 4)
    features = settings.features or ("colour", "hog")
    window = _window(features, cell, np.round(shape + 2), shape, overhang)
    # The fewer the boxes, the further new objects may lie outside their range.
    reach = 1.25 + 6 / (len(size) + 10)
    smallest = max(min(small / reach, np.percentile(size, 1)), cell * side / _MAX_UPSAMPLING)
    largest = max(size.max() * reach * math.sqrt(size.max() / usual), smallest)
    return _sweep(window, smallest * shape[1] / side, largest * shape[1] / side, settings)


def _object_shape(aspect: float, cells: float) -> np.ndarray:
    """Width and height in cells: about `cells` in all, but neither too thin nor too long."""
    shape = np.sqrt(cells * np.array([aspect, 1 / aspect]))
    shape *= max(1, _THINNEST / shape.min())
    return np.maximum(shape * min(1, (MAX_SIDE - 2) / shape.max()), 0.5)


def _window(
    features: tuple[Feature, ...], cell: int, grid: np.ndarray, shape: np.ndarray, overhang: float
) -> Window:
    columns, rows = grid.clip(1, MAX_SIDE).astype(int).tolist()
    width, height = shape.round(6).tolist()
    return Window(features, cell, columns, rows, width, height, overhang)


def _sweep(window: Window, smallest: float, largest: float | None, settings: Settings) -> Sweep:
    sweep = Sweep(window, float(smallest), largest and float(largest), settings.levels_per_octave)
    return sweep.limited(settings.min_size, settings.max_size)


def _usual(values: np.ndarray) -> tuple[float, float]:
    low, high = np.percentile(values, [10, 90], method="nearest")
    return float(low / _OUTLYING), float(high * _OUTLYING)


def _within(values: np.ndarray, bounds: tuple[float, float]) -> np.ndarray:
    return (bounds[0] <= values) & (values < bounds[1])


def _shape_bounds(aspects: np.ndarray) -> list[float]:
    """Where to divide the aspect ratios so that nine in ten are near their group's median."""
    logs, bounds = np.log(aspects), np.empty(0)
    for count in range(1, _MAX_SHAPES + 1):
        middles = np.quantile(logs, np.linspace(0.05, 0.95, count) if count > 1 else [0.5])
        for _ in range(10):  # k-medians
            nearest = np.abs(logs[:, None] - middles).argmin(axis=1)
            if count > 1 and np.bincount(nearest, minlength=count).min() < _FEWEST_IN_SHAPE:
                return np.exp(bounds).tolist()
            middles = np.array([np.median(logs[nearest == k]) for k in range(count)])
        bounds = (middles[1:] + middles[:-1]) / 2
        if np.mean(np.abs(logs - middles[nearest]) < math.log(_ASPECT_REACH)) >= 0.9:
            break
    return np.exp(bounds).tolist()


def overlap_limits(per_image: Sequence[np.ndarray]) -> Overlap:
    """Loose enough for nearly all neighbouring objects, and never tighter than the default."""
    ious, covers = [np.zeros(1)], [np.zeros(1)]
    for boxes in per_image:
        some = boxes[:200]  # a sample will do, and keeps a crowded image cheap
        itself = np.eye(len(some), len(boxes), dtype=bool)
        ious.append(np.where(itself, 0, iou(some, boxes)).max(axis=1, initial=0))
        covers.append(np.where(itself, 0, share_inside(some, boxes)).max(axis=1, initial=0))
    most_iou, most_cover = (np.percentile(np.concatenate(v), 98) for v in (ious, covers))
    least = Overlap()
    return Overlap(
        float(np.clip(most_iou + 0.05, least.iou, 0.6)),
        float(np.clip(most_cover + 0.1, least.cover, 1.0)),
    )


def rival_iou(samples: Sequence[Sample]) -> float:
    """The overlap past which two labels claim one object; higher where labels truly coincide."""
    most = [np.zeros(1)]
    for sample in samples:
        labels = np.array(sample.labels, dtype=str)
        overlaps = iou(sample.boxes[:200], sample.boxes) * (labels[:200, None] != labels)
        most.append(overlaps.max(axis=1, initial=0))
    return float(np.clip(np.percentile(np.concatenate(most), 98) + 0.1, 0.5, 1.0))
