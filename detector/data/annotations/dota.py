"""DOTA: a text file for each image, with four corners in pixels, a label and a flag on each row."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from detector.data.annotations.entries import Entry, Listing, Mark
from detector.data.annotations.locating import folders_near
from detector.data.annotations.parsing import read_lines
from detector.data.annotations.values import label_text, number
from detector.errors import AnnotationError

_HEADER = re.compile(r"(imagesource|gsd|acquisition dates)\s*:", re.IGNORECASE)
_ROW = re.compile(r"([-+.,\d]+[\s;]+){8}[^\W\d]")


def is_label_file(path: Path) -> bool:
    with suppress(AnnotationError):
        return any(_HEADER.match(line) or _ROW.match(line) for _, line in read_lines(path)[:1])
    return False


def read_files(files: Iterable[Path]) -> Listing:
    """All the text files beside one of DOTA's, since an image without objects has an empty one."""
    files = list(files)
    folders = {file.parent: folders_near(file.parent) for file in files if is_label_file(file)}
    return Listing([
        Entry([file.stem], folders[file.parent], [_mark(*row) for row in rows])
        for file in files
        if file.parent in folders and (is_label_file(file) or not read_lines(file))
        for rows in [[(where, line) for where, line in read_lines(file) if not _HEADER.match(line)]]
    ])  # fmt: skip


def _mark(where: str, line: str) -> Mark:
    fields = [field.rstrip(",") for field in line.replace(";", " ").split()]
    if len(fields) < 9:
        raise AnnotationError(f"{where}: write the x and y of four corners, and then the label.")
    points, words = [number(field, "a coordinate", where) for field in fields[:8]], fields[8:]
    is_difficult = len(words) > 1 and words[-1].isdecimal() and bool(words.pop().strip("0"))
    return Mark.of_polygon(points, label_text(" ".join(words)), where, is_difficult)
