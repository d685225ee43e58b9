"""The list of `opencv_annotation`: a path, a count, and then x, y, width, height for each box."""

import re

from detector.errors import AnnotationError
from detector.io.annotations.document import Document, Format
from detector.io.annotations.entries import Entry, Listing, Shape
from detector.io.annotations.locating import folders_for
from detector.io.annotations.values import number, split_fields
from detector.io.folders import IMAGE_SUFFIXES

_SUFFIXES = (".txt", ".dat", ".info", ".lst")
_IMAGE = "|".join(map(re.escape, sorted(IMAGE_SUFFIXES)))
_ROW = re.compile(rf'"?(.{{1,4096}}?(?:{_IMAGE}))"?\s+(\d+)((?:\s.*)?)$', re.IGNORECASE)


def _read(document: Document) -> Listing:
    folders, entries = folders_for(document.path), []
    for where, line in document.lines:
        row = _ROW.match(line)
        values = [
            number(each, "a coordinate", where) for each in split_fields(row[3] if row else "")
        ]
        if not row or len(values) != 4 * number(row[2], "the count", where):
            raise AnnotationError(
                f"{where}: write the image, its number of boxes, and x y width height for each."
            )
        boxes = (values[start : start + 4] for start in range(0, len(values), 4))
        entries.append(
            Entry([row[1]], folders, [Shape.from_corner(b, "object", where) for b in boxes])
        )
    return Listing(entries)


FORMAT = Format("opencv_annotation", _SUFFIXES, lambda file: file.begins_like(_ROW), _read)
