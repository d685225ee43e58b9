"""From boxes as written to boxes in the upright pixels of the real image."""

from enum import Enum

import numpy as np

from detector.errors import ImageError
from detector.geometry.boxes import as_boxes
from detector.io.annotations.entries import Entry, Frame, Mark
from detector.io.images.exif import UPRIGHT, Header


class Remark(Enum):
    """What the user should know of an image's boxes."""

    TURNED = "Boxes were drawn before EXIF rotation, and are turned with the image"
    SCALED = "Boxes were drawn at another size, and are scaled to the image"
    FRACTIONS = "Coordinates lie within 0 to 1, and are taken as fractions of the image"
    UNSURE = "Nothing shows if boxes were drawn before EXIF rotation; they are taken as upright"


def place(entry: Entry, header: Header, name: str) -> tuple[list[Mark], list[Remark]]:
    """The entry's marks, corners in order. Raises if its stated size leaves them in doubt."""
    boxes = as_boxes([mark.corners for mark in entry.marks])
    if not len(boxes):
        return [], []
    stated, stored = entry.stated_size, header.turn.size(header.size)
    if entry.frame is Frame.FRACTIONS:
        turned, remarks = False, []
        stated = (1, 1)
    else:
        turned = _drawn_before_turning(entry, header, name)
        if turned and stated and entry.frame is Frame.UPRIGHT_PIXELS:
            turned, stated = False, stated[::-1]
        remarks = [Remark.TURNED] if turned else []
        if _are_fractions(boxes):
            stated = (1, 1)
            remarks.append(Remark.FRACTIONS)
        elif stated and stated != (stored if turned else header.size):
            remarks.append(Remark.SCALED)
    is_sure = turned or header.turn == UPRIGHT or entry.frame is Frame.UPRIGHT_PIXELS
    if not is_sure and (stored == header.size or not entry.stated_size):
        remarks.append(Remark.UNSURE)
    scale = np.divide(stored if turned else header.size, stated) if stated else 1

    def placed(points: np.ndarray) -> np.ndarray:
        return header.turn.points(points * scale, header.size) if turned else points * scale

    boxes = np.sort(placed(boxes.reshape(-1, 2, 2)), axis=1).reshape(-1, 4)
    marks = [
        mark._replace(
            corners=tuple(box), outline=None if (o := mark.outline) is None else placed(o)
        )
        for mark, box in zip(entry.marks, boxes.tolist(), strict=True)
    ]
    return marks, remarks


def _drawn_before_turning(entry: Entry, header: Header, name: str) -> bool:
    stated, stored = entry.stated_size, header.turn.size(header.size)
    by_format = entry.frame is Frame.STORED_PIXELS and header.turn != UPRIGHT
    if stated is None:
        return by_format
    fits_upright, fits_stored = _same_shape(stated, header.size), _same_shape(stated, stored)
    if fits_upright and fits_stored:
        return by_format or stated == stored != header.size
    if fits_upright or fits_stored:
        return fits_stored
    raise ImageError(
        f"{name} is {header.size[0]}×{header.size[1]}, but its boxes were drawn on "
        f"{stated[0]:g}×{stated[1]:g}, so it has been cropped, stretched or turned since. "
        "Use the image that was labelled, or correct the stated size."
    )


def _same_shape(first: tuple[float, float], second: tuple[float, float]) -> bool:
    """Whether the smaller is a resized copy of the larger, give or take a pixel of rounding."""
    return abs(first[0] * second[1] - first[1] * second[0]) <= max(*first, *second)


def _are_fractions(boxes: np.ndarray) -> bool:
    return bool(np.abs(boxes).max() < 1.5 and (boxes % 1).any())
