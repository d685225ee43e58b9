"""EXIF orientation: how the stored pixels, and boxes drawn on them, are turned upright."""

from typing import NamedTuple

import cv2
import numpy as np


class Turn(NamedTuple):
    """An EXIF orientation: exchange the axes, then mirror along each."""

    transpose: bool = False
    mirror_x: bool = False
    mirror_y: bool = False

    @classmethod
    def from_exif(cls, orientation: object) -> "Turn":
        return _BY_ORIENTATION.get(orientation, UPRIGHT)

    def size(self, size: tuple[int, int]) -> tuple[int, int]:
        """Return the upright size from the stored one, or the other way round."""
        return (size[1], size[0]) if self.transpose else size

    def pixels(self, pixels: np.ndarray) -> np.ndarray:
        """Return the stored pixels upright."""
        if pixels.dtype != np.uint8:  # OpenCV is quicker, but lacks some types
            pixels = pixels.swapaxes(0, 1) if self.transpose else pixels
            return pixels[:: -1 if self.mirror_y else 1, :: -1 if self.mirror_x else 1]
        if self.transpose:
            pixels = cv2.transpose(pixels)
        if self.mirror_x:
            pixels = cv2.flip(pixels, 1)
        if self.mirror_y:
            pixels = cv2.flip(pixels, 0)
        return pixels

    def points(self, points: np.ndarray, upright_size: tuple[int, int]) -> np.ndarray:
        """Return where points of the stored image lie in the upright one."""
        points = points[..., ::-1] if self.transpose else points
        return np.where((self.mirror_x, self.mirror_y), upright_size - points, points)


class Header(NamedTuple):
    size: tuple[int, int]  # upright width and height
    turn: Turn  # from the stored pixels to the upright ones


UPRIGHT = Turn()

_BY_ORIENTATION: dict[object, Turn] = {
    2: Turn(mirror_x=True),
    3: Turn(mirror_x=True, mirror_y=True),
    4: Turn(mirror_y=True),
    5: Turn(transpose=True),
    6: Turn(transpose=True, mirror_x=True),
    7: Turn(transpose=True, mirror_x=True, mirror_y=True),
    8: Turn(transpose=True, mirror_y=True),
}
