"""Rows on standard output. Each is written as soon as it is known."""

import csv
import io
import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from rich.cells import cell_len

from detector.cli.batch.finding import Result
from detector.cli.batch.inputs import Inputs
from detector.cli.tables import aligned
from detector.data.detections import CORNERS, TURNED, rounded_records
from detector.data.wording import printable
from detector.model.model import Model

Record = dict[str, Any]

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
_DECIMALS = {"score": 6, "time": 3}  # in a table; other floats have one


def print_detections(
    results: Iterable[Result], style: str, inputs: Inputs, model: Model, is_tracking: bool
) -> None:
    columns = ["image", "label", "score", *CORNERS, *["frame"] * inputs.has_frames]
    columns += [*TURNED * model.knows_angles, *["time"] * (is_tracking or bool(inputs.stream))]
    columns += ["track"] * is_tracking
    records = ({key: each.get(key) for key in columns} for each in _records(results))
    if style == "csv":
        print_csv(columns, ([guarded(v, key) for key, v in each.items()] for each in records))
    elif style == "table":
        widths = [width_of(["image", *inputs.names]), width_of(["image", *model.labels])]
        widths += [number_width(key, inputs) for key in columns[2:]]
        rows = ([cell(value, key) for key, value in each.items()] for each in records)
        print_aligned(columns, rows, widths, texts=2)
    else:
        print_json(records, style)


def _records(results: Iterable[Result]) -> Iterator[Record]:
    for result in results:
        for own in rounded_records(result.found):
            yield {"image": result.name} | moment(result) | own


def moment(result: Result) -> Record:
    return {"frame": result.frame, "time": result.time and round(result.time, _DECIMALS["time"])}


def print_aligned(
    heading: Sequence[str], rows: Iterable[Sequence[str]], widths: Sequence[int], texts: int
) -> None:
    """The widths are given, so that no row waits for later ones. The first columns are `texts`."""
    for row in chain([list(map(printable, heading))], rows):
        print(aligned(row, widths, "<" * texts + ">"), flush=True)


def cell(value: object, column: str) -> str:
    if isinstance(value, float):
        return f"{value:.{_DECIMALS.get(column, 1)}f}"
    return "" if value is None else printable(value)


def width_of(texts: Iterable[str]) -> int:
    return max(cell_len(printable(text)) for text in texts)


def number_width(column: str, inputs: Inputs) -> int:
    return {"score": 8, "time": 14 if inputs.stream else 8}.get(column, 7)


def print_csv(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors=sys.stdout.errors)
    print(_csv_line(map(guarded, heading)), flush=True)
    for row in rows:
        print(_csv_line(row), flush=True)


def guarded(value: object, column: str = "") -> object:
    """A spreadsheet would run some text as a formula. Behind "./", a path still opens its file."""
    if isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS):
        return ("./" if column == "image" else "'") + value
    return value


def print_json(items: Iterable[Record], style: str = "json") -> None:
    """An item on each line: bare, or in a list that is closed even if the run stops early."""
    lines = (json.dumps(item, allow_nan=False) for item in items)
    if style == "jsonl":
        for line in lines:
            print(line + "\n", end="", flush=True)
        return
    separator = "\n"
    print("[", end="")
    try:
        for line in lines:
            # Flushed one by one, since a signal can lose part of a write that overfills the buffer.
            print(separator + line, end="", flush=True)
            separator = ",\n"
    finally:
        print("\n]")


def _csv_line(cells: Iterable[object]) -> str:
    # Written with CRLF, since the writer quotes a cell only for the line ends that it uses.
    line = io.StringIO()
    csv.writer(line).writerow(cells)
    return line.getvalue().removesuffix("\r\n")
