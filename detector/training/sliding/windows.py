"""The sliding windows, and their ranges of sizes, that a label's boxes or crops call for."""

import logging
import math
from collections.abc import Sequence
from functools import partial
from itertools import pairwise, product

import numpy as np
from msgspec.structs import replace

from detector.config import Settings
from detector.datasets.sample import Sample
from detector.features import DEFAULT_FEATURES, GREY_FEATURES, Features
from detector.features.extractor import extractors
from detector.features.window import MAX_SIDE, Window
from detector.geometry.boxes import sizes
from detector.model.proposals import Sliding
from detector.training.dataset import TrainingSet, in_colour
from detector.training.hyperparameters import CROP_CONTEXT
from detector.training.overlaps import overlap_limits
from detector.training.spec import within
from detector.wording import counted, first_few

log = logging.getLogger(__name__)

CROP_CELLS = 72  # cells on an object
TIGHT_CROP_CELLS = 90  # more, since the outermost are lost
BOX_CELLS = 48  # fewer, since a model may have many templates, and regression places the box
FINEST_CELL = 4
_FEWEST_CELLS = 25  # on objects that have too few pixels for more
_THINNEST = 2.0  # cells across a long object
_MAX_UPSAMPLING = 4.0  # sixteen times the pixels to scan
_MAX_SHAPES, _FEWEST_IN_SHAPE = 3, 15  # each shape is another template to learn and to scan
_ASPECT_REACH = 1.6  # one window serves aspect ratios within this factor of its own
_OUTLYING = 3.0  # times outside the usual sizes or aspect ratios
_EDGE = 1.5  # pixels: a box this near the image's edge may be cut off by it


def crop_generators(data: TrainingSet, settings: Settings) -> list[Sliding]:
    """Return the usual window for crops, then others in resolution, features or context."""
    crops, background = (
        [each.sample for each in data.sources if (data.labels[0] in each.sample.labels) is wanted]
        for wanted in (True, False)
    )
    extents = sizes(np.concatenate([crop.boxes for crop in crops]))
    kinds = [settings.features or GREY_FEATURES]
    # Colour on one side alone would give that side away.
    if not settings.features and all(np.mean(in_colour(s)) > 0.8 for s in (crops, background)):
        kinds.append(DEFAULT_FEATURES)
    usual = settings.object_cells or (CROP_CELLS if any(settings.margin) else TIGHT_CROP_CELLS)
    amounts = [usual] if settings.object_cells else [usual, usual / 2]
    window_for = partial(_crop_window, extents, settings)
    # A crop without a margin has no pixels to spare for enlarging.
    windows = [window_for(*each, not any(settings.margin)) for each in product(kinds, amounts)]
    windows += [window_for(kinds[0], usual, True, context) for context in (CROP_CONTEXT, 1)]
    if (settings.min_size or 0) > _MAX_UPSAMPLING * extents[:, 1].max():
        # Mosaics of that size would show nothing more, so only the finished model is limited.
        settings = replace(settings, min_size=None, max_size=None)
    generators = []
    for window in dict.fromkeys(windows):
        height = window.object_height * window.cell
        smallest = np.clip(np.percentile(extents[:, 1], 10), height / _MAX_UPSAMPLING, height)
        generators.append(_generator(window, smallest, None, settings))
    return generators


def _crop_window(
    extents: np.ndarray,
    settings: Settings,
    features: Features,
    wanted: float,
    keeps_resolution: bool,
    context: int = CROP_CONTEXT,
) -> Window:
    """Put about `wanted` cells on the object: somewhat fewer, if that `keeps_resolution`."""
    aspect = np.median(extents[:, 0] / extents[:, 1])
    size = np.median(np.sqrt(extents.prod(axis=1)))
    choices = extractors(features)[0].cell_sizes
    nearest = min(choices, key=lambda cell: abs(math.log((size / cell) ** 2 / wanted)))
    cell = settings.cell or nearest
    cells = max((size / cell) ** 2, wanted * (0.7 if keeps_resolution else 1))
    shape = _object_shape(
        aspect, wanted if settings.object_cells or cells > 1.5 * wanted else cells
    )
    stride = size / math.sqrt(shape.prod())
    # Features may see past the window. What lies outside the crop is made up, and a window
    # that saw it would learn to tell crops from scenes.
    room = np.array(settings.margin) / stride - max(each.reach for each in extractors(features))
    return _window(features, cell, np.floor(shape + 2 * room.clip(max=context) + 0.4), shape, 0.2)


class BoxStatistics:
    """The sizes and shapes of one label's boxes. Making it warns of the outliers."""

    def __init__(self, label: str, samples: Sequence[Sample], are_rotated: bool) -> None:
        per_image = [sample.boxes_of(label, are_rotated) for sample in samples]
        width, height = sizes(np.concatenate(per_image)).T
        aspects, size = width / height, np.sqrt(width * height)
        self.aspect_range, self.size_range = _usual_range(aspects), _usual_range(size)
        usual = within(size, self.size_range) & within(aspects, self.aspect_range)
        if not usual.all():
            names = np.repeat([each.name for each in samples], [len(each) for each in per_image])
            odd = zip(names[~usual], width[~usual], height[~usual], strict=True)
            log.warning(
                "Left out %s of %s for an outlying size or shape: %s",
                *(counted(int((~usual).sum()), "box"), label),
                first_few([f"{w:.0f}×{h:.0f} in {name}" for name, w, h in odd]),
            )
        edges = (touches_edge(sample.boxes_of(label), sample.size) for sample in samples)
        cut_off = np.concatenate([np.hstack(each).any(axis=1) for each in edges])
        # A cut-off box says little about the object's shape.
        typical = usual & ~cut_off if (usual & ~cut_off).sum() > usual.sum() / 2 else usual
        self.aspects, self._sizes = aspects[typical], size[typical]
        self.overlap = overlap_limits(per_image)
        self._overhang = 0.4 if cut_off.mean() > 0.1 else 0.2

    def split_aspects(self) -> list[tuple[float, float]]:
        """Divide the aspect ratios by k-medians, until nine in ten are near their group's."""
        logs, bounds = np.log(self.aspects), np.empty(0)
        for count in range(1, _MAX_SHAPES + 1):
            middles = np.quantile(logs, np.linspace(0.05, 0.95, count) if count > 1 else [0.5])
            for _ in range(10):
                nearest = np.abs(logs[:, None] - middles).argmin(axis=1)
                if count > 1 and np.bincount(nearest, minlength=count).min() < _FEWEST_IN_SHAPE:
                    return self._aspect_ranges(bounds)
                middles = np.array([np.median(logs[nearest == k]) for k in range(count)])
            bounds = (middles[1:] + middles[:-1]) / 2
            if np.mean(np.abs(logs - middles[nearest]) < math.log(_ASPECT_REACH)) >= 0.9:
                break
        return self._aspect_ranges(bounds)

    def generator(self, aspects: tuple[float, float], settings: Settings) -> Sliding:
        """Return a window, and the heights to scan, for the boxes in this range of aspects."""
        members = within(self.aspects, aspects)
        size = self._sizes[members]
        least, small, usual, most = np.percentile(size, [1, 10, 50, 99])
        cells = np.clip((usual / FINEST_CELL) ** 2, _FEWEST_CELLS, BOX_CELLS)
        shape = _object_shape(np.median(self.aspects[members]), settings.object_cells or cells)
        side = math.sqrt(shape.prod())
        # The fewer and the more varied the boxes, the further new objects may lie outside them.
        reach = 1.15 * (most / least) ** min(1.25, 100 / len(size))
        # Enlarging an image is dear, so it goes only as far as many objects need.
        smallest = max(
            least / reach,
            min(small / (1 + 6 / (len(size) + 10)), FINEST_CELL * side),
            FINEST_CELL * side / _MAX_UPSAMPLING,
        )
        largest = max(size.max() * 1.3 * math.sqrt(size.max() / usual), smallest)
        larger = (cell for cell in (6, 8) if cell * side <= 1.2 * smallest)
        features, cell = settings.features or DEFAULT_FEATURES, max([FINEST_CELL, *larger])
        window = _window(
            features, settings.cell or cell, (shape + 2).round(), shape, self._overhang
        )
        return _generator(window, smallest * shape[1] / side, largest * shape[1] / side, settings)

    def _aspect_ranges(self, logs: np.ndarray) -> list[tuple[float, float]]:
        low, high = self.aspect_range
        return list(pairwise([low, *np.exp(logs).tolist(), high]))


def touches_edge(boxes: np.ndarray, size: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """Return, for each box and axis, whether it ends at the image's near edge, and its far one."""
    return np.abs(boxes[:, :2]) <= _EDGE, np.abs(boxes[:, 2:] - size) <= _EDGE


def _object_shape(aspect: float, cells: float) -> np.ndarray:
    """Return a width and height in cells: about `cells` in all, but neither too thin nor long."""
    shape = np.sqrt(cells * np.array([aspect, 1 / aspect]))
    shape *= max(1, _THINNEST / shape.min())
    return np.maximum(shape * min(1, (MAX_SIDE - 2) / shape.max()), 0.5)


def _window(
    features: Features, cell: int, grid: np.ndarray, shape: np.ndarray, overhang: float
) -> Window:
    columns, rows = grid.clip(1, MAX_SIDE).astype(int).tolist()
    width, height = shape.round(6).tolist()
    return Window(features, cell, columns, rows, width, height, overhang)


def _generator(window: Window, low: float, high: float | None, settings: Settings) -> Sliding:
    return Sliding(
        window=window,
        min_size=float(low),
        max_size=high and float(high),
        levels_per_octave=settings.levels_per_octave,
    ).with_sizes(settings.min_size, settings.max_size)


def _usual_range(values: np.ndarray) -> tuple[float, float]:
    low, high = np.percentile(values, [10, 90], method="nearest")
    return float(low / _OUTLYING), float(high * _OUTLYING)
