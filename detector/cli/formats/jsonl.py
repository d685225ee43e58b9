"""A JSON object on each line."""

import json
from collections.abc import Iterable, Sequence

from detector.cli.formats import Column, Record


def write(columns: Sequence[Column], records: Iterable[Record]) -> None:
    for record in records:
        print(json.dumps(record, allow_nan=False) + "\n", end="", flush=True)  # in one write
