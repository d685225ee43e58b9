"""The windows, scales and limits of overlap that a label's boxes or crops call for."""

import logging
import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from msgspec.structs import replace

from detector.config import Settings
from detector.datasets.sample import Sample
from detector.features import DEFAULT_FEATURES, GREY_FEATURES, Features
from detector.features.extractor import extractors
from detector.features.scales import ScaleRange
from detector.features.window import MAX_SIDE, Window
from detector.geometry.boxes import sizes
from detector.geometry.overlap import find_overlaps
from detector.geometry.suppression import Overlap
from detector.model.size_prior import SizePrior
from detector.training.orientation import Orientation, orient_crops
from detector.training.template_spec import TemplateSpec, touches_edge, within
from detector.wording import counted, first_few

log = logging.getLogger(__name__)

CROP_CELLS = 72  # cells on an object
TIGHT_CROP_CELLS = 90  # more, since the outermost are lost
BOX_CELLS = 48  # fewer, since a model may have many templates, and regression places the box
_FINEST_CELL = 4
_FEWEST_CELLS = 25  # on objects that have too few pixels for more
_THINNEST = 2.0  # cells across a long object
_MAX_UPSAMPLING = 4.0  # sixteen times the pixels to scan
_MAX_SHAPES, _FEWEST_IN_SHAPE = 3, 15  # each shape is another template to learn and to scan
_ASPECT_REACH = 1.6  # one window serves aspect ratios within this factor of its own
_OUTLYING = 3.0  # times outside the usual sizes or aspect ratios


def crop_specs(
    label: str, crops: Sequence[Sample], settings: Settings, colour: bool
) -> list[TemplateSpec]:
    """The usual window, then each other that the settings leave open: coarser, or in colour."""
    extents = sizes(np.concatenate([crop.boxes for crop in crops]))
    usual = CROP_CELLS if any(settings.margin) else TIGHT_CROP_CELLS
    amounts = [settings.object_cells] if settings.object_cells else [usual, usual / 2]
    usual_kinds = [GREY_FEATURES, DEFAULT_FEATURES] if colour else [GREY_FEATURES]
    kinds = [settings.features] if settings.features else usual_kinds
    ranges = (
        _crop_scales(extents, features, cells, settings) for features in kinds for cells in amounts
    )
    specs = [TemplateSpec(label, scales, Overlap()) for scales in dict.fromkeys(ranges)]
    if not settings.rotation:
        return specs
    orientation = orient_crops(crops, settings.rotation)
    return [spec.turning(np.ones(1), orientation, settings) for spec in specs]


def _crop_scales(
    extents: np.ndarray, features: Features, wanted: float, settings: Settings
) -> ScaleRange:
    """About `wanted` cells on the object. Where it can, the window keeps the crops' own pixels."""
    aspect = np.median(extents[:, 0] / extents[:, 1])
    size = np.median(np.sqrt(extents.prod(axis=1)))
    choices = extractors(features)[0].cell_sizes
    nearest = min(choices, key=lambda c: abs(math.log((size / c) ** 2 / wanted)))
    cell = settings.cell or nearest
    cells = max((size / cell) ** 2, 0.7 * wanted)
    shape = _object_shape(
        aspect, wanted if settings.object_cells or cells > 1.5 * wanted else cells
    )
    stride = size / math.sqrt(shape.prod())
    # Features may see past the window. What lies outside the crop is made up, and a window
    # that saw it would learn to tell crops from scenes.
    room = np.array(settings.margin) / stride - max(each.reach for each in extractors(features))
    window = _window(features, cell, np.floor(shape + 2 * room.clip(max=1.0) + 0.4), shape, 0.2)
    smallest = min(window.object_height * cell, float(np.percentile(extents[:, 1], 10)))
    smallest = max(smallest, window.object_height * cell / _MAX_UPSAMPLING)
    if (settings.min_size or 0) > _MAX_UPSAMPLING * extents[:, 1].max():
        # Mosaics of that size would show nothing more, so only the finished model is limited.
        settings = replace(settings, min_size=None, max_size=None)
    return _scales(window, smallest, None, settings)


def box_specs(
    label: str,
    samples: Sequence[Sample],
    settings: Settings,
    orientation: Orientation | None = None,
) -> list[TemplateSpec]:
    """One window for each shape that the label's boxes call for. One that turns stretches too."""
    per_image = [s.boxes_of(label, orientation is not None) for s in samples]
    width, height = sizes(np.concatenate(per_image)).T
    aspects, size = width / height, np.sqrt(width * height)
    cut_off = np.concatenate([
        np.hstack(touches_edge(sample.boxes_of(label), sample.size)).any(axis=1)
        for sample in samples
    ])  # fmt: skip
    usual_sizes, usual_aspects = _usual(size), _usual(aspects)
    usual = within(size, usual_sizes) & within(aspects, usual_aspects)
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
    inner = [] if orientation else _shape_bounds(aspects[typical])
    bounds = [usual_aspects[0], *inner, usual_aspects[1]]
    specs, is_told_sizes = [], settings.min_size or settings.max_size
    for shapes in pairwise(bounds):
        members = typical & within(aspects, shapes)
        scales = _box_scales(float(np.median(aspects[members])), size[members], overhang, settings)
        prior = None if is_told_sizes else SizePrior.of(np.column_stack([width, height])[members])
        spec = TemplateSpec(label, scales, overlap, shapes, usual_sizes, prior)
        specs.append(spec.turning(aspects[members], orientation, settings) if orientation else spec)
    return specs


def _box_scales(aspect: float, size: np.ndarray, overhang: float, settings: Settings) -> ScaleRange:
    least, small, usual, most = np.percentile(size, [1, 10, 50, 99])
    cells = settings.object_cells or np.clip((usual / _FINEST_CELL) ** 2, _FEWEST_CELLS, BOX_CELLS)
    shape = _object_shape(aspect, cells)
    side = math.sqrt(shape.prod())
    # The fewer and the more varied the boxes, the further new objects may lie outside their range.
    reach = 1.15 * (most / least) ** min(1.25, 100 / len(size))
    # Enlarging an image is dear, so it goes only as far as many objects need.
    smallest = max(
        least / reach,
        min(small / (1 + 6 / (len(size) + 10)), _FINEST_CELL * side),
        _FINEST_CELL * side / _MAX_UPSAMPLING,
    )
    largest = max(size.max() * 1.3 * math.sqrt(size.max() / usual), smallest)
    # A turned window is cut from the pixels, at a cost that grows with its cell.
    larger = () if settings.rotation else (c for c in (6, 8) if c * side <= 1.2 * smallest)
    cell = settings.cell or max([_FINEST_CELL, *larger])
    window = _window(
        settings.features or DEFAULT_FEATURES, cell, np.round(shape + 2), shape, overhang
    )
    return _scales(window, smallest * shape[1] / side, largest * shape[1] / side, settings)


def _object_shape(aspect: float, cells: float) -> np.ndarray:
    """Width and height in cells: about `cells` in all, but neither too thin nor too long."""
    shape = np.sqrt(cells * np.array([aspect, 1 / aspect]))
    shape *= max(1, _THINNEST / shape.min())
    return np.maximum(shape * min(1, (MAX_SIDE - 2) / shape.max()), 0.5)


def _window(
    features: Features, cell: int, grid: np.ndarray, shape: np.ndarray, overhang: float
) -> Window:
    columns, rows = grid.clip(1, MAX_SIDE).astype(int).tolist()
    width, height = shape.round(6).tolist()
    return Window(features, cell, columns, rows, width, height, overhang)


def _scales(
    window: Window, smallest: float, largest: float | None, settings: Settings
) -> ScaleRange:
    scales = ScaleRange(
        window, float(smallest), largest and float(largest), settings.levels_per_octave
    )
    return scales.limited(settings.min_size, settings.max_size)


def _usual(values: np.ndarray) -> tuple[float, float]:
    low, high = np.percentile(values, [10, 90], method="nearest")
    return float(low / _OUTLYING), float(high * _OUTLYING)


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
    most = [_most_overlap(boxes, np.arange(len(boxes))) for boxes in per_image]
    iou, cover = np.percentile(np.hstack(most), 98, axis=1)
    least = Overlap()
    return Overlap(
        float(np.clip(iou + 0.05, least.iou, 0.6)), float(np.clip(cover + 0.1, least.cover, 1.0))
    )


def rival_iou(samples: Sequence[Sample], are_turned: bool = False) -> float:
    """The overlap past which two labels claim one object; higher where labels truly coincide."""
    pairs = ((s.outlines if are_turned else s.boxes, np.array(s.labels, str)) for s in samples)
    most = [_most_overlap(boxes, labels)[0] for boxes, labels in pairs]
    return float(np.clip(np.percentile(np.concatenate([[0], *most]), 98) + 0.1, 0.5, 1.0))


def _most_overlap(boxes: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    """Rows of each box's largest IoU with a box of another kind, and largest share inside one."""
    pairs = find_overlaps(boxes, boxes)
    differ = kinds[pairs.first] != kinds[pairs.second]
    shares = pairs.iou * differ, pairs.inside * differ
    return np.array([pairs.largest(each, len(boxes)) for each in shares])
