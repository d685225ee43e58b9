"""Matplotlib figures, made without pyplot's global state and imported only when one is drawn."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from detector.errors import DetectorError
from detector.io.destinations import SIGNATURE, check_replaceable
from detector.runtime.files import write_atomically
from detector.wording import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from matplotlib.text import Text

_SUFFIXES = (".png", ".jpg", ".jpeg", ".svg", ".pdf")
_DOTS_PER_INCH = 130
_LONGEST_TEXT = 60


def check_picture_name(path: str | os.PathLike[str]) -> None:
    if Path(path).suffix.lower() not in _SUFFIXES:
        raise DetectorError(f"Cannot write {path}: end its name with .png, .jpg, .svg or .pdf.")


@contextmanager
def picture(path: str | os.PathLike[str], width: float, height: float) -> Iterator["Figure"]:
    """Yield a figure of this many inches, saved on leaving the block."""
    from matplotlib.figure import Figure

    check_picture_name(path)
    check_replaceable(Path(path))
    figure = Figure((width, height), _DOTS_PER_INCH)
    yield figure
    image_format = Path(path).suffix.lower()[1:]
    signed: dict[str, Any] = {"metadata": {"Creator": SIGNATURE}}
    if image_format in ("jpg", "jpeg"):
        signed = {"pil_kwargs": {"comment": SIGNATURE}}
    with write_atomically(path) as stream, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # a label in another script
        figure.savefig(stream, format=image_format, **signed)


def write_plainly(text: "Text", words: str) -> None:
    """Set a user's words as they are, so that dollar signs do not start a formula."""
    words = printable(words)
    if len(words) > _LONGEST_TEXT:
        words = f"{words[: _LONGEST_TEXT // 2]}…{words[-_LONGEST_TEXT // 2 :]}"
    text.set(text=words, parse_math=False)
