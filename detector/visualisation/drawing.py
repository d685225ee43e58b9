"""Pictures of detections and annotations."""

import colorsys
import math
import zlib
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from detector.features.pyramid import Octaves, Places
from detector.geometry.boxes import centres, is_rotated, sizes
from detector.geometry.rotated import corners, enclosing_boxes, rotation_matrices
from detector.visualisation.captions import Colour, caption, text_width
from detector.visualisation.layout import CaptionLayout

_GOLDEN_RATIO = (1 + math.sqrt(5)) / 2  # steps of it keep any number of hues far apart
_SMALLEST_TEXT = 9
_MEASURED_TEXT = 40

# A box, its caption or a choice of captions from the longest to the shortest, and its colour.
Item = tuple[np.ndarray, str | Sequence[str], Colour]


class Zone(NamedTuple):
    """A polygon or a line, to be drawn with its caption."""

    points: np.ndarray
    text: str
    colour: Colour


def draw_boxes(pixels: np.ndarray, items: Sequence[Item], zones: Sequence[Zone] = ()) -> np.ndarray:
    """Return an RGB copy with each box, the last on top, and each caption that has room."""
    picture = cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB) if pixels.ndim == 2 else pixels.copy()
    scale = math.sqrt(picture.shape[0] * picture.shape[1])
    thickness = max(2, round(scale / 350))
    for zone in zones:
        points = [np.rint(zone.points).astype(np.int32)]
        cv2.polylines(picture, points, True, zone.colour, thickness, cv2.LINE_AA)
    for box, _, colour in items:
        _draw_outline(picture, box, colour, int(np.clip(sizes(box).min() / 12, 1, thickness)))
    layout = CaptionLayout(picture, [box for box, _, _ in items])
    for zone in zones:
        if zone.text:
            _caption_zone(layout, zone, scale)
    for box, texts, colour in _order_captions(items):
        _caption_box(layout, box, [texts] if isinstance(texts, str) else texts, colour, scale)
    return picture


def _order_captions(items: Sequence[Item]) -> list[Item]:
    """Put the top box of each colour first, so that even in a crowd each colour is explained."""
    tops = {colour: index for index, (_, _, colour) in enumerate(items)}.values()
    order = dict.fromkeys([*tops, *reversed(range(len(items)))])
    return [items[index] for index in order]


def _caption_box(
    layout: CaptionLayout, box: np.ndarray, texts: Sequence[str], colour: Colour, scale: float
) -> None:
    """Write the first of the texts that has room, next to the box or inside it."""
    angle = "".join(f" {round(degrees)}°" for degrees in box[4:])
    left, top, right, bottom = _clip_box(enclosing_boxes(box[None])[0], layout.picture)
    for text in dict.fromkeys([texts[0] + angle, *texts]):
        patch = caption(text := _printable(text), _text_size(text, right - left, scale), colour)
        height, width = patch.shape[:2]
        above, below = [left, right - width], [left, right - width]
        if is_rotated(box):  # at its highest or lowest corner
            [points] = corners(box[None])
            above, below = ([x - width // 2] for x in points[points[:, 1].argsort()[[0, -1]], 0])
        places = [*((x, top - height) for x in above), *((x, bottom) for x in below)]
        if not is_rotated(box):
            places += [(right, top), (left - width, top), (left, top)]
        if layout.paste(patch, places):
            return


def _caption_zone(layout: CaptionLayout, zone: Zone, scale: float) -> None:
    """Write a zone's caption at one of its corners, even if that covers something."""
    text, size = _printable(zone.text), max(_SMALLEST_TEXT + 2, round(scale / 35))
    points = zone.points.clip(0, layout.picture.shape[1::-1])
    (left, top), (right, bottom) = points.min(axis=0), points.max(axis=0)
    if len(points) > 2:
        size = min(size, _text_size(text, right - left, 45 / 35 * scale))
    height, width = (patch := caption(text, size, zone.colour)).shape[:2]
    places = [  # on the side of each corner that faces the middle
        (x - width * (2 * x > left + right), y - height * (2 * y > top + bottom))
        for x, y in sorted(points.tolist(), key=sum)
    ]
    if not layout.paste(patch, [*places, (places[0][0], places[0][1] - height)]):
        layout.paste(patch, places, must=True)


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


def _text_size(text: str, width: float, scale: float) -> int:
    """Choose a font size that fits the box's width, but is legible in the whole picture."""
    fitting = width / (text_width(text, _MEASURED_TEXT) / _MEASURED_TEXT + 0.4)  # and margins
    return max(_SMALLEST_TEXT, int(np.clip(fitting, scale / 150, scale / 45)))
