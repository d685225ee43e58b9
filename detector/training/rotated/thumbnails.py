"""Small pictures of one label's objects, in which many rotated boxes are quick to try."""

import math
from collections.abc import Sequence

import numpy as np

from detector.datasets.sample import Sample
from detector.features import GREY_FEATURES
from detector.features.pyramid import Octaves, Places, Pyramid
from detector.features.warping import warp_windows
from detector.features.window import Window
from detector.geometry.boxes import centres, move_boxes, sizes
from detector.runtime.cluster import map_on_cluster

_SIDE, _DIAGONAL = 112, 72  # pixels of a thumbnail, and across its object's upright box
_CELLS = 48


class Thumbnails:
    """They lie side by side in one image. Boxes are given as in the objects' own images."""

    def __init__(self, samples: Sequence[Sample], label: str) -> None:
        tasks = [(each, own) for each in samples if len(own := each.boxes_of(label))]
        self.upright = np.concatenate([boxes for _, boxes in tasks])
        across = math.ceil(math.sqrt(len(self.upright)))
        sheet = np.zeros((across, _SIDE, across, _SIDE), np.uint8)
        places = np.column_stack(divmod(np.arange(len(self.upright)), across))
        sheet[places[:, 0], :, places[:, 1]] = np.concatenate(list(map_on_cluster(_cut, tasks)))
        self._pyramid = Pyramid(sheet.reshape(across * _SIDE, -1))
        self._middles = (places[:, ::-1] + 0.5) * _SIDE

    @staticmethod
    def window(aspect: float) -> Window:
        sides = np.sqrt(_CELLS * np.array([aspect, 1 / aspect]))
        width, height = sides.clip(2, 24).round().tolist()
        return Window(GREY_FEATURES, 4, int(width) + 2, int(height) + 2, width, height)

    def vectors(
        self, boxes: np.ndarray, aspect: float, flip: np.ndarray | None = None
    ) -> np.ndarray:
        """Return the vector of a window of this aspect ratio, on a box for each object."""
        return warp_windows(self._pyramid, self.window(aspect), self._on_sheet(boxes), flip)

    def long_axes(self) -> np.ndarray:
        """Return the angle along which the strongest edges in each object's box are spread."""
        boxes, side = self._on_sheet(self.upright), 32
        places = Places(centres(boxes), np.eye(2) * sizes(boxes)[:, None] / side, (side, side))
        patches = self._pyramid.grey.patches(places).astype(np.float32)
        edges = np.hypot(*np.gradient(patches, axis=(1, 2))).reshape(len(boxes), -1)
        weights = (edges - np.percentile(edges, 70, axis=1, keepdims=True)).clip(1e-6)
        y, x = np.mgrid[:side, :side].reshape(2, -1)
        points = x * sizes(boxes)[:, :1] + 1j * y * sizes(boxes)[:, 1:]
        points -= np.average(points, 1, weights, keepdims=True)
        return np.angle((weights * points**2).sum(axis=1), deg=True) / 2

    def _on_sheet(self, boxes: np.ndarray) -> np.ndarray:
        strides = _strides(self.upright)
        centre = self._middles + (centres(boxes) - centres(self.upright)) / strides
        return move_boxes(boxes, centre, sizes(boxes) / strides)


def _strides(boxes: np.ndarray) -> np.ndarray:
    return np.linalg.norm(sizes(boxes), axis=1, keepdims=True) / _DIAGONAL


def _cut(task: tuple[Sample, np.ndarray]) -> np.ndarray:
    sample, boxes = task
    image, axes = Octaves(sample.pixels(False)), np.eye(2) * _strides(boxes)[:, None]
    return image.patches(Places(centres(boxes), axes, (_SIDE, _SIDE)))
