"""A line of text on a coloured patch, in a font that has its letters."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

log = logging.getLogger(__name__)

Colour = tuple[int, int, int]

_UNASSIGNED = "\uffff"  # every font draws it as it draws a letter that it lacks


def caption(text: str, size: int, colour: Colour) -> np.ndarray:
    """Return the RGB pixels of black text, `size` high, with a small margin."""
    (text, font), margin = _typeset(text, size), size // 5
    patch = Image.new("RGB", (round(font.getlength(text)) + 2 * margin, size + margin), colour)
    ImageDraw.Draw(patch).text((margin, patch.height / 2), text, "black", font, anchor="lm")
    return np.asarray(patch)


def text_width(text: str, size: int) -> float:
    text, font = _typeset(text, size)
    return font.getlength(text)


def _typeset(text: str, size: int) -> tuple[str, ImageFont.FreeTypeFont]:
    """Choose a font for the text. If none has its letters, spell them as code points."""
    if file := _font_for("".join(dict.fromkeys(each for each in text if not each.isascii()))):
        return text, _font(file, size)
    return text.encode("ascii", "backslashreplace").decode(), _font(next(_font_files()), size)


@lru_cache(maxsize=1000)
def _font_for(letters: str) -> str | None:
    for file in _font_files():
        with suppress(OSError):
            font = ImageFont.truetype(file, 16)
            lacking = bytes(font.getmask(_UNASSIGNED))
            if all(bytes(font.getmask(letter)) != lacking for letter in f"{letters}0a"):
                return file
    log.warning(
        "No font here has %s, so captions show code points. Install one, such as Noto Sans CJK.",
        letters,
    )
    return None


def _font_files() -> Iterator[str]:
    """Yield Matplotlib's DejaVu, which has accents, Greek and Cyrillic, then the system's fonts."""
    package = find_spec("matplotlib")
    assert package and package.origin
    yield str(Path(package.origin).parent / "mpl-data" / "fonts" / "ttf" / "DejaVuSans.ttf")
    yield from _system_fonts()


@cache
def _system_fonts() -> list[str]:
    from matplotlib.font_manager import findSystemFonts

    files = (file for file in findSystemFonts() if "lastresort" not in file.lower())
    return sorted(files, key=lambda file: ("regular" not in file.lower(), len(file), file))


@cache
def _font(file: str, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(file, size)
