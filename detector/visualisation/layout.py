"""Placing captions where they hide neither a small object nor one another."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from detector.geometry.boxes import areas
from detector.geometry.rotated import corners

_CELLS = 700  # along the side of a square picture
_LARGE = 6  # times a caption's area: an object that can spare as much


class CaptionLayout:
    """Pastes captions on a picture, and remembers the room that is left."""

    def __init__(self, picture: np.ndarray, boxes: Sequence[np.ndarray]) -> None:
        self.picture = picture
        height, width = picture.shape[:2]
        self._cell = math.ceil(math.sqrt(height * width) / _CELLS)
        # For each cell, the area of the smallest object on it; 0 under a caption.
        shape = math.ceil(height / self._cell), math.ceil(width / self._cell)
        self._room = np.full(shape, np.inf, np.float32)
        for box in sorted(boxes, key=areas, reverse=True):
            [points] = corners(box[None]).clip(-1e6, 1e6)
            # A cell short of the outline, so that a caption may touch it.
            points = points / self._cell - 0.5
            points -= np.sign(points - points.mean(axis=0))
            cv2.fillConvexPoly(self._room, np.rint(points).astype(np.int32), float(areas(box)))

    def paste(
        self, patch: np.ndarray, places: Sequence[tuple[float, float]], must: bool = False
    ) -> bool:
        """Paste a patch at the first free place for its top left corner, and say if there was one.

        A place is moved to lie inside the picture. With `must`, every place counts as free.
        """
        height, width = np.minimum(patch.shape[:2], self.picture.shape[:2]).tolist()
        for x, y in places:
            left = min(max(round(x), 0), self.picture.shape[1] - width)
            top = min(max(round(y), 0), self.picture.shape[0] - height)
            room = self._room[self._span(top, height), self._span(left, width)]
            if must or room.min() >= _LARGE * height * width:
                self.picture[top : top + height, left : left + width] = patch[:height, :width]
                room[:] = 0
                return True
        return False

    def _span(self, start: int, length: int) -> slice:
        return slice(start // self._cell, (start + length - 1) // self._cell + 1)
