"""Messages about many files stay short."""

from collections.abc import Collection
from itertools import islice

_SHOWN = 5


def counted(count: int, noun: str) -> str:
    ending = "" if count == 1 else "es" if noun.endswith("x") else "s"
    return f"{count} {noun}{ending}"


def first_few(items: Collection[object], separator: str = ", ") -> str:
    shown = [str(item) for item in islice(items, _SHOWN)]
    if len(items) > _SHOWN:
        shown.append(f"and {len(items) - _SHOWN} more")
    return separator.join(shown)
