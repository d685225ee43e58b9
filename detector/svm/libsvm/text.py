"""The lines, numbers and `index:value` rows of which all three kinds of file are made."""

import io
import json
import math
import os
import re
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from detector.errors import DetectorError

FilePath = str | os.PathLike[str]

MAX_INDEX = 2**31 - 2  # LIBSVM's indices are C ints
MAX_LINE = 2**25  # characters

_NUMBER = re.compile(r"[+-]?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][+-]?[0-9]++)?")
_ENTRY = re.compile(rf"[0-9]++:{_NUMBER.pattern}")


@dataclass(frozen=True)
class TextLine:
    path: FilePath
    position: int  # from 1
    words: list[str]

    def error(self, problem: str) -> DetectorError:
        return DetectorError(f"{self.path}, line {self.position}: {problem}")

    def number(self, word: str, meaning: str) -> float:
        if not _NUMBER.fullmatch(word) or math.isinf(value := float(word)):
            raise self.error(f"expected {meaning}, but found {quoted(word)}.{_advice(word)}")
        return value

    def whole(self, word: str, meaning: str, low: int, high: int) -> int:
        value = self.number(word, meaning)
        if not (value.is_integer() and low <= value <= high):
            raise self.error(
                f"{meaning} must be a whole number from {low:,} to {high:,}, not {quoted(word)}."
            )
        return int(value)


def read_lines(path: FilePath) -> Iterator[TextLine]:
    """Yield the lines that hold anything but a `#` comment."""
    try:
        with Path(path).open("rb") as raw:
            # PowerShell's > writes UTF-16. Comments may be in any encoding.
            stream = io.TextIOWrapper(raw, json.detect_encoding(raw.peek(4)), errors="replace")
            for position, text in enumerate(iter(lambda: stream.readline(MAX_LINE + 1), ""), 1):
                if len(text) > MAX_LINE:
                    raise TextLine(path, position, []).error(
                        f"longer than {MAX_LINE:,} characters."
                    )
                if words := text.partition("#")[0].split():
                    yield TextLine(path, position, words)
    except OSError as error:
        raise DetectorError(f"Cannot read {path}: {error.strerror or error}.") from error


class SparseRows:
    """Gathers rows into a matrix whose column numbers are the file's own indices."""

    def __init__(self) -> None:
        self._starts, self._indices, self._values = array("q", [0]), array("i"), array("d")

    def add(self, line: TextLine, entries: list[str]) -> None:
        if not all(map(_ENTRY.fullmatch, entries)):
            word = next(entry for entry in entries if not _ENTRY.fullmatch(entry))
            raise line.error(f"expected index:value, but found {quoted(word)}.{_advice(word)}")
        numbers = list(map(float, ":".join(entries).split(":"))) if entries else []
        indices, values = numbers[::2], numbers[1::2]
        if max(indices, default=0) > MAX_INDEX:
            raise line.error(f"a feature index is past the limit of {MAX_INDEX:,}.")
        if len(set(indices)) < len(indices):
            raise line.error("a feature index occurs twice.")
        if any(map(math.isinf, values)):
            raise line.error("a value is too large for a 64-bit float.")
        self._indices.extend(map(int, indices))
        self._values.extend(values)
        self._starts.append(len(self._values))

    def matrix(self) -> csr_array:
        indices = np.asarray(self._indices)
        shape = len(self._starts) - 1, int(indices.max(initial=0)) + 1
        matrix = csr_array((np.asarray(self._values), indices, np.asarray(self._starts)), shape)
        matrix.sort_indices()
        return matrix


def widened(matrix: csr_array, width: int) -> csr_array:
    """Pad the rows to at least `width` columns: a feature that a file never names is zero."""
    shape = matrix.shape[0], max(width, matrix.shape[1])
    return csr_array((matrix.data, matrix.indices, matrix.indptr), shape)


def exact(numbers: Iterable[float]) -> str:
    """Format numbers in the shortest text that reads back as the same values."""
    return " ".join(repr(float(number)).removesuffix(".0") for number in numbers)


def quoted(word: str) -> str:
    return repr(word if len(word) <= 40 else f"{word[:40]}…")


def _advice(word: str) -> str:
    if "\ufffd" in word or not word.isprintable():
        return " Unpack the file if it is compressed, or save it as UTF-8 text."
    if "," in word or ";" in word:
        return " Separate fields with spaces, and write decimals with a point."
    return ""
