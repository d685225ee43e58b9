"""Scenes made of crops side by side.

Crops alone never show half an object, or a part of one enlarged, so a scan would take those for
objects. Mining a mosaic supplies them, along with the negative crops at every offset and scale.
"""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from detector.datasets.sample import Sample
from detector.features.window import Window
from detector.geometry.boxes import as_boxes, sizes

_SIDE = 4  # crops along each side
_MOST_PIXELS = 100_000_000  # in all the mosaics
_MARGIN = 0.15  # of the object, at most, on each side
_ENLARGED = 2.0  # at most, beyond the smallest size that is scanned


def make_mosaics(
    crops: Sequence[tuple[int, Sample]], window: Window, min_size: float, count: int, seed: int
) -> Iterator[tuple[int, Sample]]:
    """Yield up to `count` mosaics, each with the one fold whose crops it shows."""
    random, folds = np.random.default_rng(seed), sorted({fold for fold, _ in crops})
    shape = window.object_size / window.object_height
    most = min(count, int(_MOST_PIXELS / (shape * min_size * _ENLARGED * _SIDE).prod()))
    for fold in folds:
        members = [sample for number, sample in crops if number == fold]
        order = random.permutation(len(members))[: max(1, most // len(folds)) * _SIDE**2]
        for start in range(0, len(order), _SIDE**2):
            chosen = [members[index] for index in np.resize(order[start:], _SIDE**2)]
            height = min_size * _ENLARGED ** random.random()
            yield fold, _mosaic(chosen, height, window.reads_colour)


def _mosaic(crops: Sequence[Sample], object_height: float, colour: bool) -> Sample:
    parts = [_trim_margin(crop, colour) for crop in crops]
    scaled = [np.array(p.shape[1::-1]) * object_height / (box[3] - box[1]) for p, box in parts]
    width, height = np.median(scaled, axis=0).round().clip(1).astype(int).tolist()
    canvas = np.empty((_SIDE * height, _SIDE * width, 3 if colour else 1), np.uint8)
    boxes = []
    for place, (pixels, box) in enumerate(parts):
        top, left = place // _SIDE * height, place % _SIDE * width
        how = cv2.INTER_AREA if len(pixels) > height else cv2.INTER_LINEAR
        tile = cv2.resize(pixels, (width, height), interpolation=how)
        canvas[top : top + height, left : left + width] = np.atleast_3d(tile)
        boxes.append(box * ((width, height) * 2) / (pixels.shape[1::-1] * 2) + (left, top) * 2)
    labels = tuple(crop.labels[0] for crop in crops)
    return Sample(canvas, "mosaic", (_SIDE * width, _SIDE * height), as_boxes(boxes), labels)


def _trim_margin(crop: Sample, colour: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return the pixels and box without a wide margin, which may hold unmarked objects."""
    box = crop.boxes[0]
    left, top = (box[:2] - _MARGIN * sizes(box)).clip(0).astype(int).tolist()
    pixels = crop.pixels(colour)[top : crop.size[1] - top, left : crop.size[0] - left]
    return pixels, box - (left, top) * 2
