"""DOTA: a text file for each image, with four corners in pixels, a label and a flag on each row."""

import re

from detector.errors import AnnotationError
from detector.io.annotations.document import Document, Format
from detector.io.annotations.entries import Entry, Listing, Shape
from detector.io.annotations.values import LABEL_START, label_text, number, split_fields

_HEADER = re.compile(r"(imagesource|gsd|acquisition dates)\s*:", re.IGNORECASE)
_CORNERS = re.compile(r"([-+.,\d]+[\s;]+){8}")
_START = re.compile(f"{_HEADER.pattern}|{_CORNERS.pattern}{LABEL_START}", re.IGNORECASE)


def _read(document: Document) -> Listing:
    shapes = [_read_shape(where, line) for where, line in document.lines if not _HEADER.match(line)]
    return Listing([Entry(document.image_names(), document.image_folders(), shapes)])


def _read_shape(where: str, line: str) -> Shape:
    fields = split_fields(line)
    if len(fields) < 9:
        raise AnnotationError(f"{where}: write the x and y of four corners, and then the label.")
    points, words = [number(field, "a coordinate", where) for field in fields[:8]], fields[8:]
    is_difficult = len(words) > 1 and words[-1].isdecimal() and bool(words.pop().strip("0"))
    return Shape.from_polygon(points, label_text(" ".join(words)), where, is_difficult)


def _recognises(document: Document) -> bool:
    """Recognise DOTA's rows. With a number as the label, only the folder tells them from YOLO's."""
    is_in_place = document.path.absolute().parent.name.lower().startswith("labeltxt")
    return document.begins_like(_START) or (is_in_place and document.begins_like(_CORNERS))


FORMAT = Format("DOTA", (".txt",), _recognises, _read, is_per_image=True)
