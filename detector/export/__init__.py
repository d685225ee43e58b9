"""Writers of annotations: a data set in another format, or detections to be corrected.

A format is a module here with `write(splits, path)`, and its name in `Format`.
"""

from enum import StrEnum, auto
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from detector.export.files import Splits


class Format(StrEnum):
    COCO = auto()
    YOLO = auto()
    YOLO_OBB = "yolo-obb"
    VOC = auto()
    CSV = auto()


def convert(splits: "Splits", form: Format, path: Path) -> None:
    """Write a data set in this format, with its splits and its images without objects."""
    options = {"rotated": True} if form is Format.YOLO_OBB else {}
    import_module(f"{__name__}.{form.removesuffix('-obb')}").write(splits, path, **options)
