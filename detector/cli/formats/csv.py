"""CSV in UTF-8, with nothing that a spreadsheet would run."""

import csv
import io
import sys
from collections.abc import Iterable, Sequence

from detector.cli.formats import Column, Record
from detector.wording import guarded


def write(columns: Sequence[Column], records: Iterable[Record]) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors=sys.stdout.errors)
    _print_row(guarded(each.heading) for each in columns)
    for record in records:
        _print_row(_cell(each, record) for each in columns)


def _cell(column: Column, record: Record) -> object:
    if isinstance(value := column.read(record), bool):
        return str(value).lower()
    return guarded(value, is_path=column.heading == "image")


def _print_row(cells: Iterable[object]) -> None:
    # Written with CRLF, since the writer quotes a cell only for the line ends that it uses.
    csv.writer(line := io.StringIO()).writerow(cells)
    print(line.getvalue().removesuffix("\r\n"), flush=True)
