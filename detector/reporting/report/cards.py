"""One mistake, with a small picture of it."""

import base64
import io
from dataclasses import dataclass

import numpy as np
from PIL import Image

from detector.geometry.boxes import around, centres, sizes
from detector.geometry.turned import corners, enclosing
from detector.reporting.report.causes import Cause

_SIDE = 160  # pixels
_CONTEXT = 1.7  # the picture's side, over the longer side of the box
_BEYOND_THE_EDGE = (40, 44, 52)


@dataclass(frozen=True)
class Card:
    name: str  # of the image
    label: str
    score: float | None
    verdict: str
    cause: Cause | None  # of a miss
    place: str
    picture: str  # a data URL
    outlines: list[tuple[str, list[float]]]  # "true" or "found"; x, y of each corner, in 0–1


def make_card(
    pixels: np.ndarray,
    name: str,
    label: str,
    score: float | None,
    verdict: Cause | str,
    *,
    true: np.ndarray,
    found: np.ndarray,
    whole: bool = False,
) -> Card:
    """A miss is centred on its true box and a false alarm on the found one; a crop is `whole`."""
    cause = verdict if isinstance(verdict, Cause) else None
    subject = (true if cause else found)[0]
    [upright] = enclosing(subject[None])
    side = max(pixels.shape[:2]) if whole else max(sizes(upright).max() * _CONTEXT, 8)
    view = around(centres(subject), np.full(2, side))
    outlines = [
        (kind, ((points - view[:2]) / side).round(4).ravel().tolist())
        for kind, boxes in (("true", true), ("found", found))
        for points in corners(boxes)
    ]
    place = "{:.0f}×{:.0f} at {:.0f}, {:.0f}".format(*sizes(subject), *upright[:2])
    place += "".join(f", {round(angle)}°" for angle in subject[4:])
    words = cause.words if cause else str(verdict)
    return Card(name, label, score, words, cause, place, _data_url(pixels, view), outlines)


def _data_url(pixels: np.ndarray, view: np.ndarray) -> str:
    height, width = pixels.shape[:2]
    low = np.clip(np.floor(view[:2]), 0, (width - 1, height - 1)).astype(int)
    high = np.clip(np.ceil(view[2:]), low + 1, (width, height)).astype(int)
    scale = _SIDE / (view[2] - view[0])
    part = Image.fromarray(pixels[low[1] : high[1], low[0] : high[0]])
    part = part.resize(tuple(np.ceil((high - low) * scale).astype(int).tolist()))
    canvas, stream = Image.new("RGB", (_SIDE, _SIDE), _BEYOND_THE_EDGE), io.BytesIO()
    canvas.paste(part, tuple(np.rint((low - view[:2]) * scale).astype(int).tolist()))
    canvas.save(stream, "JPEG", quality=82)
    return f"data:image/jpeg;base64,{base64.b64encode(stream.getvalue()).decode()}"
