"""Aligned columns, rounded for reading. Widths are set first, so no row waits for later ones."""

from collections.abc import Iterable, Sequence
from itertools import chain

from rich.cells import cell_len

from detector.cli.formats import Column, Record
from detector.cli.tables import aligned
from detector.wording import printable


def write(columns: Sequence[Column], records: Iterable[Record]) -> None:
    widths = list(map(_width, columns))
    sides = "".join(">" if each.texts is None else "<" for each in columns)
    rows = ([_cell(each, record) for each in columns] for record in records)
    for row in chain([[printable(each.heading) for each in columns]], rows):
        print(aligned(row, widths, sides), flush=True)


def _width(column: Column) -> int:
    texts = ["0" * column.digits] if column.texts is None else column.texts
    return max(cell_len(printable(text)) for text in (column.heading, *texts))


def _cell(column: Column, record: Record) -> str:
    match value := column.read(record):
        case None:
            return column.unknown
        case bool() if column.heading == "pass":
            return "pass" if value else "FAIL"
        case bool():
            return "yes" if value else "no"
        case float():
            return format(value, column.precision)
    return printable(value)
