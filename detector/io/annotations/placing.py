"""From boxes as written to boxes in the upright pixels of the real image."""

import numpy as np

from detector.errors import ImageError
from detector.geometry.boxes import as_boxes
from detector.io.annotations.entries import Coordinates, Entry, Shape
from detector.io.images.exif import UPRIGHT, Header

_ROTATED = "Boxes were drawn before EXIF rotation, and are turned with the image"
_SCALED = "Boxes were drawn at another size, and are scaled to the image"
_FRACTIONS = "Coordinates lie within 0 to 1, and are taken as fractions of the image"
_UNSURE = "Nothing shows if boxes were drawn before EXIF rotation; they are taken as upright"


def place(entry: Entry, header: Header, name: str) -> tuple[list[Shape], list[str]]:
    """Return the entry's shapes in upright pixels, and warnings. Raises if its size is wrong."""
    boxes = as_boxes([shape.corners for shape in entry.shapes])
    if not len(boxes):
        return [], []
    stated, stored = entry.stated_size, header.turn.size(header.size)
    if entry.coordinates is Coordinates.FRACTIONS:
        rotate, notes = False, []
        stated = (1, 1)
    else:
        rotate = _was_drawn_unrotated(entry, header, name)
        if rotate and stated and entry.coordinates is Coordinates.UPRIGHT_PIXELS:
            rotate, stated = False, stated[::-1]
        notes = [_ROTATED] if rotate else []
        if _are_fractions(boxes):
            stated = (1, 1)
            notes.append(_FRACTIONS)
        elif stated and stated != (stored if rotate else header.size):
            notes.append(_SCALED)
    is_sure = rotate or header.turn == UPRIGHT or entry.coordinates is Coordinates.UPRIGHT_PIXELS
    if not is_sure and (stored == header.size or not entry.stated_size):
        notes.append(_UNSURE)
    scale = np.divide(stored if rotate else header.size, stated) if stated else 1

    def to_upright(points: np.ndarray) -> np.ndarray:
        return header.turn.points(points * scale, header.size) if rotate else points * scale

    boxes = np.sort(to_upright(boxes.reshape(-1, 2, 2)), axis=1).reshape(-1, 4)
    outlines = (
        None if shape.outline is None else to_upright(shape.outline) for shape in entry.shapes
    )
    rows = zip(entry.shapes, boxes.tolist(), outlines, strict=True)
    return [
        shape._replace(corners=tuple(box), outline=points) for shape, box, points in rows
    ], notes


def _was_drawn_unrotated(entry: Entry, header: Header, name: str) -> bool:
    stated, stored = entry.stated_size, header.turn.size(header.size)
    by_format = entry.coordinates is Coordinates.STORED_PIXELS and header.turn != UPRIGHT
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
    """Tell whether one size is a resized copy of the other, to a pixel of rounding."""
    return abs(first[0] * second[1] - first[1] * second[0]) <= max(*first, *second)


def _are_fractions(boxes: np.ndarray) -> bool:
    return bool(np.abs(boxes).max() < 1.5 and (boxes % 1).any())
