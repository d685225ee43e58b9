"""Standard output, in aligned columns or as JSON."""

import json
from collections.abc import Iterable, Mapping, Sequence

from rich.cells import cell_len

from detector.wording import printable


def print_json(content: object) -> None:
    print(json.dumps(content, indent=2, allow_nan=False))


def print_table(rows: Iterable[Sequence[object]], align: str = "<>") -> None:
    """`align` has a < or > for each column; its last one serves the rest. No row is wrapped."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print(aligned(row, widths, align))


def aligned(row: Sequence[str], widths: Sequence[int], align: str) -> str:
    columns = zip(row, align.ljust(len(row), align[-1]), widths, strict=False)
    padded = (f"{c:{side}{max(width + len(c) - cell_len(c), 1)}}" for c, side, width in columns)
    return "  ".join(padded).rstrip()


def print_facts(facts: Mapping[str, object]) -> None:
    print_table(facts.items(), align="<")
