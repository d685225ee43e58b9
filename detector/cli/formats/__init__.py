"""How `detect` and `count` list their results. Each row is printed as soon as it is known.

A format is a module here with `write(columns, records)`, and its name in `Format`.
"""

from collections.abc import Iterable, Sequence
from enum import StrEnum, auto
from importlib import import_module
from typing import Any, NamedTuple

Record = dict[str, Any]  # plain values, which may be nested


class Format(StrEnum):
    TABLE = auto()
    CSV = auto()
    JSON = auto()
    JSONL = auto()


class Column(NamedTuple):
    """One value of each record, for the formats that are flat."""

    heading: str
    keys: tuple[str, ...] = ()  # that lead to it, if not just its heading
    texts: Sequence[str] | None = None  # of a column of text: those that are known beforehand
    digits: int = 7  # of a column of numbers: the room that they need
    unknown: str = ""  # what a table shows for None
    precision: str = ".1f"  # how a table formats a float

    def read(self, record: Record) -> Any:
        """Return this column's value. A list becomes one text."""
        value: Any = record
        for key in self.keys or (self.heading,):
            value = value and value.get(key)
        return "; ".join(value) if isinstance(value, list) else value


def choose(asked: str | None, is_live: bool) -> str:
    """Return the format to print in. Live input would never close a JSON list."""
    if is_live and asked in (None, Format.JSON):
        return Format.JSONL
    return asked or Format.TABLE


def write(form: str, columns: Sequence[Column], records: Iterable[Record]) -> None:
    import_module(f"{__name__}.{form}").write(columns, records)
