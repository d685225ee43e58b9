"""Scenes made by pasting crops on background. A network sees a lone crop quite otherwise."""

import math
from collections.abc import Sequence

import numpy as np

from detector.datasets.crops import Crops
from detector.datasets.sample import Sample
from detector.features.pyramid import resized_rgb
from detector.geometry.boxes import as_boxes

_SIDE = 3  # places along each side, which take an object and a piece of background in turn
_FEWEST, _MOST = 8, 120
_ENLARGED = 2.5  # times the usual crop, at most
_LARGEST = 160  # pixels: larger crops are drawn no larger
_FEATHER = 0.12  # of a crop's side, over which it fades in


def make_collages(crops: Crops, seed: int) -> list[Sample]:
    """Paste each crop into one scene, so that a fold holds it out. Background gets seams too."""
    random, negatives = np.random.default_rng(seed), crops.negatives + crops.scenes
    count = min(max(math.ceil(len(crops.positives) / 5), _FEWEST), _MOST, len(crops.positives))
    size = np.median([crop.size for crop in crops.positives], axis=0)
    return [
        _collage([crops.positives[at] for at in np.resize(own, 5)], negatives, size, random)
        for own in np.array_split(random.permutation(len(crops.positives)), count)
    ]


def _collage(
    objects: list[Sample],
    negatives: Sequence[Sample],
    size: np.ndarray,
    random: np.random.Generator,
) -> Sample:
    def background(extent: np.ndarray) -> np.ndarray:
        pixels = negatives[int(random.integers(len(negatives)))].pixels(True)
        room = np.array(pixels.shape[1::-1])
        width, height = np.ceil(extent * min(1, *room / extent)).astype(int).clip(1, room)
        left, top = random.integers(room - (width, height) + 1)
        return resized_rgb(pixels[top : top + height, left : left + width], extent)

    most = max(min(_ENLARGED, _ENLARGED * _LARGEST / math.sqrt(size.prod())), 1)
    room, labels, boxes = np.ceil(size * most).astype(int), objects[0].labels * len(objects), []
    canvas = background(room * _SIDE)
    for place in random.permutation(_SIDE**2):
        extent = np.round(size * most * _ENLARGED ** -random.random()).astype(int).clip(2, room)
        corner = room * divmod(place, _SIDE) + random.integers(room - extent + 1)
        if objects:
            crop = objects.pop()
            pixels = resized_rgb(crop.pixels(True), extent)
            boxes.append(crop.boxes[0] * np.tile(extent / crop.size, 2) + np.tile(corner, 2))
        else:
            pixels = background(extent)
        _paste(canvas, pixels, corner)
    return Sample(canvas, "collage", canvas.shape[1::-1], as_boxes(boxes), labels)


def _paste(canvas: np.ndarray, pixels: np.ndarray, corner: np.ndarray) -> None:
    (left, top), (height, width) = corner, pixels.shape[:2]
    down, across = (
        ((0.5 - abs(np.linspace(-0.5, 0.5, n))) / _FEATHER).clip(max=1) for n in (height, width)
    )
    area, alpha = canvas[top : top + height, left : left + width], np.outer(down, across)[..., None]
    area[:] = np.rint(area * (1 - alpha) + pixels * alpha)
