"""The banner under a marked picture: PASS or FAIL, and why."""

import re
from collections.abc import Sequence

import numpy as np

from detector.visualisation.captions import Colour, caption, text_width
from detector.wording import printable

RED: Colour = (255, 90, 80)
_STYLES: dict[bool | None, tuple[str, Colour]] = {
    True: ("PASS", (80, 220, 110)),
    False: ("FAIL", RED),
    None: ("", (210, 210, 210)),
}
_ROWS = 3  # of text, beside the verdict
_MOST_ROWS = 15
_LONGEST_TEXT = 300


def add_banner(
    picture: np.ndarray, passed: bool | None, texts: Sequence[str], may_grow: bool = True
) -> np.ndarray:
    """Return the picture with a banner below it, where it hides nothing and moves no pixel.

    Without `may_grow`, its height depends only on the picture's width, as a video needs.
    """
    word, colour = _STYLES[passed]
    width = picture.shape[1]
    height = _ROWS * 2 * max(2, round(width / 42))
    verdict = caption(word, round(0.62 * height), colour)
    left = verdict.shape[1] + height // 8
    for row_height in (height // 2, height // _ROWS):  # the larger letters, if there is room
        size = int(row_height / 1.2)
        wrapped = [_wrap(printable(t[:_LONGEST_TEXT]), size, width - left - size) for t in texts]
        if sum(map(len, wrapped)) * row_height <= height:
            break
    rows = _shorten(wrapped, _MOST_ROWS if may_grow else _ROWS)
    banner = np.full((max(height, len(rows) * row_height), width, 3), colour, np.uint8)
    _paste(banner, verdict, 0, (len(banner) - len(verdict)) // 2)
    top = (len(banner) - len(rows) * row_height) // 2
    for index, row in enumerate(rows):
        _paste(banner, caption(row, size, colour), left, top + index * row_height)
    return np.vstack([picture, banner])


def _wrap(text: str, size: int, width: float) -> list[str]:
    """Break a text into rows. A number stays with the word before it, as in `nut: 4`."""
    rows: list[str] = []
    for word in re.findall(r"\S+(?: \d\S*)?", text):
        if rows and text_width(f"{rows[-1]} {word}", size) <= width:
            rows[-1] += f" {word}"
        else:
            rows.append(word)
    return rows


def _shorten(wrapped: Sequence[list[str]], most: int) -> list[str]:
    """Join the rows of all texts. If there are too many, the last says how many texts are left."""
    rows = [(index, row) for index, text in enumerate(wrapped) for row in text]
    if len(rows) > most:
        left_out = len(wrapped) - 1 - rows[most - 2][0]
        rows[most - 1 :] = [(0, f"and {left_out} more" if left_out else "…")]
    return [row for _, row in rows]


def _paste(banner: np.ndarray, patch: np.ndarray, left: int, top: int) -> None:
    area = banner[top : top + patch.shape[0], left : left + patch.shape[1]]
    area[:] = patch[: area.shape[0], : area.shape[1]]
