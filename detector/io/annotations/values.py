"""Numbers, flags and labels as people and their tools write them."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from typing import Any

from detector.errors import AnnotationError

MAX_COORDINATE = 1e9
LABEL_START = r"(?![-+.,\d]+(e[-+]?\d+)?([\s;,]|$))[^\s;#]"  # of a field that is not a number

_MAY_BE_THOUSANDS = re.compile(r"[-+]?[1-9]\d?([.,])\d{3}")
_GROUPED = re.compile(r"[-+]?\d{1,3}([ ']\d{3}([.,]\d+)?|,\d{3}\.\d+|\.\d{3},\d+)")
_CONTROLS = re.compile(r"[\s\x00-\x1f\x7f-\x9f\ud800-\udfff]+")


def number(written: str | float | None, what: str, where: str, decimal: str = "") -> float:
    """Parse a coordinate or size. `decimal` is the file's decimal mark, or "?" if in doubt."""
    if isinstance(written, float) and abs(written) <= MAX_COORDINATE:
        return written
    text = unicodedata.normalize("NFKC", "" if written is None else str(written)).strip()
    text = text.replace("\N{MINUS SIGN}", "-")
    if not text:
        raise AnnotationError(f"{where}: {what} is missing.")
    if _GROUPED.fullmatch(text):
        text = re.sub(r"[ '.,]", "", text, count=1)
    elif (match := _MAY_BE_THOUSANDS.fullmatch(text)) and match[1] != (decimal or "."):
        if decimal not in (".", ","):
            raise AnnotationError(
                f"{where}: {what} is {text!r}, which could have decimals or thousands. "
                "Save the numbers without grouping, or with other than three decimals."
            )
        text = text.replace(match[1], "")
    try:
        value = float(text.replace(",", "."))
    except ValueError:
        raise AnnotationError(f"{where}: {what} is {text[:40]!r}, not a number.") from None
    if not abs(value) <= MAX_COORDINATE:
        raise AnnotationError(f"{where}: {what} is {text[:40]}, which is out of range.")
    return value


def numbers(lookup: Callable[[str], Any], keys: str, where: str) -> list[float]:
    """Look up and parse the value of each of `keys`, which spaces separate."""
    return [number(lookup(key), key, where) for key in keys.split()]


def is_number(text: str) -> bool:
    try:
        number(text, "", "", ".")
    except AnnotationError:
        return False
    return True


def split_fields(line: str) -> list[str]:
    """Split a row of a text file. A comma is a decimal mark if something else separates."""
    fields = [field.rstrip(",") for field in line.replace(";", " ").split()]
    return fields[0].split(",") if len(fields) == 1 else fields


def decimal_mark(numbers: Iterable[str]) -> str | None:
    """Return the point or comma of the first number that leaves no doubt about it."""
    for text in numbers:
        if (match := re.search(r"([.,])\d+$", text)) and not _MAY_BE_THOUSANDS.fullmatch(text):
            return match[1]
    return None


def stated_size(
    width: str | float | None, height: str | float | None, where: str, decimal: str = ""
) -> tuple[float, float] | None:
    """Parse an image's size. Tools write nothing, or 0, when they do not know it."""
    if not all(str(side or "").strip() for side in (width, height)):
        return None
    size = number(width, "width", where, decimal), number(height, "height", where, decimal)
    return size if min(size) >= 1 else None


def flag(written: str | float | None, what: str, where: str) -> bool:
    text = str(written or "").strip().lower()
    if text in ("", "0", "0.0", "false", "no", "unspecified", "-1", "-1.0"):  # -1: not known
        return False
    if text in ("1", "1.0", "true", "yes"):
        return True
    raise AnnotationError(f"{where}: {what} is {text[:40]!r}. Write 0 or 1.")


def label_text(written: object) -> str:
    """Normalise a label, so that those that look the same are equal, and fit on one line."""
    text = unicodedata.normalize("NFC", "" if written is None else str(written))
    return _CONTROLS.sub(" ", text).strip()
