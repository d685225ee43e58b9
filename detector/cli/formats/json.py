"""A JSON list with a record on each line. It is closed even if the run stops early."""

import json
from collections.abc import Iterable, Sequence

from detector.cli.formats import Column, Record


def write(columns: Sequence[Column], records: Iterable[Record]) -> None:
    separator = "\n"
    print("[", end="")
    try:
        for record in records:
            # Flushed one by one, since a signal can lose part of a write that overfills the buffer.
            print(separator + json.dumps(record, allow_nan=False), end="", flush=True)
            separator = ",\n"
    finally:
        print("\n]")
