"""KITTI's object labels: a text file for each image.

A row has the label; truncation, occlusion and the angle of view; the corners in pixels; seven
values of the box in space; and perhaps a score.
"""

import re

from detector.errors import AnnotationError
from detector.io.annotations.document import Document, Format
from detector.io.annotations.entries import Entry, Listing, Shape
from detector.io.annotations.values import LABEL_START, is_number, label_text, number, split_fields

_START = re.compile(LABEL_START + r"[^:]{0,99}?([\s;]+[-+\d][-+.,e\d]*){14,15}$", re.IGNORECASE)


def _read(document: Document) -> Listing:
    shapes = [_read_shape(where, line) for where, line in document.lines]
    return Listing([Entry(document.image_names(), document.image_folders(), shapes)])


def _read_shape(where: str, line: str) -> Shape:
    fields = split_fields(line)
    # A label may have spaces.
    start = next((i for i, field in enumerate(fields) if i and is_number(field)), len(fields))
    if len(fields) - start not in (14, 15):
        raise AnnotationError(f"{where}: a row of KITTI is a label, and then 14 or 15 numbers.")
    label = label_text(" ".join(fields[:start]))
    corners = [number(field, "a corner", where) for field in fields[start + 3 : start + 7]]
    if label.lower() == "dontcare":
        return Shape(corners, None, where, ignored=True)
    return Shape(corners, label, where)


FORMAT = Format("KITTI", (".txt",), lambda file: file.begins_like(_START), _read, is_per_image=True)
