"""Detections on standard output. Each image's are written as soon as they are known."""

import csv
import io
import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from detector.cli.batch.finding import Result
from detector.data.detections import CORNERS, TURNED
from detector.data.video import is_video
from detector.data.wording import printable
from detector.model.model import Model

Record = dict[str, Any]

_DIGITS = 3  # of a pixel; scores keep all of theirs
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def records(results: Iterable[Result], has_frames: bool) -> Iterator[Record]:
    for path, found, frame in results:
        for own in found.records():
            record: Record = {"image": str(path), "label": own["label"], "score": own["score"]}
            record |= {key: round(own[key], _DIGITS) for key in CORNERS}
            if has_frames:
                record["frame"] = frame
            yield record | {key: round(own[key], _DIGITS) for key in TURNED if key in own}
        sys.stdout.flush()


def print_aligned(results: Iterable[Result], paths: Sequence[Path], model: Model) -> None:
    """The widths come from the inputs, so that no row has to wait for later ones."""
    has_frames = _has_frames(paths)
    names, words = (
        max(len(printable(x)) for x in ("image", *each)) for each in (paths, model.labels)
    )
    columns = _columns(has_frames, model)
    layout = f"{{:{names}}}  {{:{words}}}  {{:>8}}" + "  {:>7}" * (len(columns) - 3)
    print(layout.format(*columns))
    for record in records(results, has_frames):
        image, label, score, *numbers = record.values()
        cells = ["" if n is None else f"{n:.1f}" if isinstance(n, float) else n for n in numbers]
        print(layout.format(printable(image), printable(label), f"{score:.6f}", *cells).rstrip())


def print_csv(results: Iterable[Result], paths: Sequence[Path], model: Model) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors=sys.stdout.errors)
    has_frames = _has_frames(paths)
    print(_csv_line(_columns(has_frames, model)))
    for record in records(results, has_frames):
        # A spreadsheet would run these as formulas. Behind "./", a path still opens its file.
        for column, guard in (("image", "./"), ("label", "'")):
            if record[column].lstrip(" ").startswith(_FORMULA_STARTS):
                record[column] = guard + record[column]
        print(_csv_line(record.values()))


def print_records(results: Iterable[Result], paths: Sequence[Path]) -> None:
    print_json_list(records(results, _has_frames(paths)))


def print_json_list(items: Iterable[Record]) -> None:
    """An item on each line. A run that stops early still leaves a whole list."""
    print("[", end="")
    separator = "\n"
    try:
        for item in items:
            print(separator + json.dumps(item, allow_nan=False), end="")
            separator = ",\n"
    finally:
        print("\n]")


def _has_frames(paths: Sequence[Path]) -> bool:
    return any(map(is_video, paths))


def _columns(has_frames: bool, model: Model) -> list[str]:
    later = ["frame"] * has_frames + list(TURNED) * model.knows_angles
    return ["image", "label", "score", *CORNERS, *later]


def _csv_line(cells: Iterable[object]) -> str:
    # Written with CRLF, since the writer quotes a cell only for the line ends that it uses.
    line = io.StringIO()
    csv.writer(line).writerow(cells)
    return line.getvalue().removesuffix("\r\n")
