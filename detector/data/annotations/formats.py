"""The formats that are known by their content. A new one is a module, and a line here.

YOLO is not among them: its files are bare numbers, and only their layout gives them meaning.
"""

from detector.data.annotations import (
    coco,
    create_ml,
    cvat,
    dlib,
    dota,
    headerless,
    kitti,
    label_studio,
    labelme,
    opencv,
    table,
    via,
    voc,
)
from detector.data.annotations.document import Document, Format

FORMATS = (
    voc.FORMAT,
    labelme.FORMAT,
    create_ml.FOR_ONE_IMAGE,
    dota.FORMAT,
    kitti.FORMAT,
    coco.FORMAT,
    cvat.FORMAT,
    dlib.FORMAT,
    label_studio.FORMAT,
    create_ml.FORMAT,
    via.FORMAT,
    opencv.FORMAT,
    via.AS_TABLE,
    table.FORMAT,
    headerless.FORMAT,
)
SUFFIXES = frozenset(suffix for each in FORMATS for suffix in each.suffixes)


def formats_for(suffix: str) -> list[Format]:
    return [each for each in FORMATS if suffix.lower() in each.suffixes]


def format_of(document: Document) -> Format | None:
    return next((f for f in formats_for(document.path.suffix) if f.recognises(document)), None)
