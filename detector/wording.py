"""Counts, lists, figures and users' text, as messages and tables show them."""

from collections.abc import Collection, Iterable
from itertools import islice

_SHOWN = 5
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def counted(count: int, noun: str) -> str:
    ending = "" if count == 1 else "es" if noun.endswith("x") else "s"
    return f"{count} {noun}{ending}"


def first_few(items: Collection[object], separator: str = ", ") -> str:
    shown = [str(item) for item in islice(items, _SHOWN)]
    if len(items) > _SHOWN:
        shown.append(f"and {len(items) - _SHOWN} more")
    return separator.join(shown)


def listed(words: Iterable[str], conjunction: str = "and") -> str:
    *most, last = list(words) or [""]
    return f"{', '.join(most)} {conjunction} {last}" if most else last


def percent(share: float | None) -> str:
    """Format a share with one decimal, or more where that would round it to 0% or 100%."""
    if share is None:
        return "–"
    decimals = next((n for n in (1, 2, 3) if 0 < round(100 * share, n) < 100), 4)
    return f"{share:.{decimals if 0 < share < 1 else 1}%}"


def rough_percent(share: float | None) -> str:
    """Format a share with one decimal, as suits a geometric mean that may be nearly zero."""
    return "–" if share is None else f"{share:.1%}"


def decimal(value: float | None, digits: int = 3) -> str:
    return "–" if value is None else f"{value:.{digits}f}"


def signed(value: float | None) -> str:
    return "–" if value is None else f"{value:+.2f}" if round(value, 2) else "0.00"


def brief(value: float | None) -> str:
    """Format to three significant digits, for rates that span many powers of ten."""
    return "–" if value is None else f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def printable(text: object) -> str:
    """Escape the control characters and undecodable bytes in a user's name or label."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in str(text))


def encodable(text: object) -> str:
    """Escape a path's undecodable bytes, so that JSON can hold it."""
    return str(text).encode(errors="backslashreplace").decode()


def guarded(cell: object, is_path: bool = False) -> object:
    """Keep a spreadsheet from running text as a formula. Behind "./", a path still opens."""
    if isinstance(cell, str) and cell.lstrip(" ").startswith(_FORMULA_STARTS):
        return ("./" if is_path else "'") + cell
    return cell


def score_text(score: float) -> str:
    """Format a score to four significant digits, or more where that would round it up to 1."""
    digits = next((n for n in range(4, 17) if f"{score:.{n}g}" != "1"), 4)
    return f"{score:.{digits}g}"


def span(values: Collection[float]) -> str:
    """Format one number where all are alike, or else the lowest and the highest."""
    return " to ".join(dict.fromkeys(map(score_text, (min(values), max(values)))))
