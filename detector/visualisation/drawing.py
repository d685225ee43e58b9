"""Pictures of detections and annotations."""

import colorsys
import math
import zlib
from collections.abc import Sequence

import cv2
import numpy as np

from detector.features.pyramid import Octaves, Places
from detector.geometry.boxes import centres, is_rotated, sizes
from detector.geometry.rotated import corners, enclosing_boxes, rotation_matrices
from detector.visualisation.captions import Colour, caption, text_width

_GOLDEN_RATIO = (1 + math.sqrt(5)) / 2  # steps of it keep any number of hues far apart
_SMALLEST_TEXT = 9
_MEASURED_TEXT = 40


def draw_boxes(pixels: np.ndarray, items: Sequence[tuple[np.ndarray, str, Colour]]) -> np.ndarray:
    """Return an RGB copy with each box and its caption, the last on top."""
    picture = cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB) if pixels.ndim == 2 else pixels.copy()
    scale = math.sqrt(picture.shape[0] * picture.shape[1])
    thickness = max(2, round(scale / 350))
    for box, _, colour in items:
        _draw_outline(picture, box, colour, thickness)
    for box, name, colour in items:
        left, top, right, _ = _clip_box(enclosing_boxes(box[None])[0], picture)
        text = _printable(name + "".join(f" {round(angle)}°" for angle in box[4:]))
        patch = caption(text, _text_size(text, right - left + thickness, scale), colour)
        _paste(picture, patch, left - thickness // 2, top - len(patch))
    return picture


def _draw_outline(picture: np.ndarray, box: np.ndarray, colour: Colour, thickness: int) -> None:
    if not is_rotated(box):
        left, top, right, bottom = _clip_box(box, picture)
        cv2.rectangle(picture, (left, top), (right - 1, bottom - 1), colour, thickness)
        return
    [points] = corners(box[None]) - 0.5
    pointer = np.array([points.mean(axis=0), points[1:3].mean(axis=0)])  # shows the angle
    lines = [np.rint(each * 16).astype(np.int32) for each in (points, pointer)]
    cv2.polylines(picture, lines, True, colour, thickness, cv2.LINE_AA, shift=4)


def crop(pixels: np.ndarray, box: np.ndarray) -> np.ndarray:
    """Cut out a box, clipped to the image but at least a pixel. A rotated one is straightened."""
    if is_rotated(box):
        width, height = np.rint(sizes(box)).clip(1).astype(int).tolist()
        places = Places(centres(box[None]), rotation_matrices(box[4]), (height, width))
        return Octaves(pixels).patches(places)[0]
    left, top, right, bottom = _clip_box(box, pixels)
    return pixels[top:bottom, left:right]


def label_colour(label: str, labels: Sequence[str] = ()) -> Colour:
    """Choose a colour that is light enough for black text, and the same in every run."""
    step = list(labels).index(label) if label in labels else zlib.crc32(ascii(str(label)).encode())
    red, green, blue = colorsys.hls_to_rgb((1 / 3 + step * _GOLDEN_RATIO) % 1, 0.7, 1)
    return round(255 * red), round(255 * green), round(255 * blue)


def _clip_box(box: np.ndarray, pixels: np.ndarray) -> tuple[int, int, int, int]:
    height, width = pixels.shape[:2]
    left, top = np.clip(np.rint(box[:2]), 0, (width - 1, height - 1))
    right, bottom = np.clip(np.rint(box[2:]), (left + 1, top + 1), (width, height))
    return int(left), int(top), int(right), int(bottom)


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text[-100:])


def _text_size(text: str, width: int, scale: float) -> int:
    """Choose a font size that fits the box's width, but is legible in the whole picture."""
    fitting = width / (text_width(text, _MEASURED_TEXT) / _MEASURED_TEXT + 0.4)  # and margins
    return max(_SMALLEST_TEXT, int(np.clip(fitting, scale / 150, scale / 45)))


def _paste(picture: np.ndarray, patch: np.ndarray, left: int, top: int) -> None:
    """Paste a patch at this place, or at the nearest one inside the picture."""
    left, top = max(0, min(left, picture.shape[1] - patch.shape[1])), max(0, top)
    area = picture[top : top + patch.shape[0], left : left + patch.shape[1]]
    area[:] = patch[: area.shape[0], : area.shape[1]]
