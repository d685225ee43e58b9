"""Create ML: a JSON list of images, whose boxes are a centre and a size in pixels."""

from dataclasses import replace
from pathlib import PureWindowsPath
from typing import Any

import msgspec

from detector.errors import AnnotationError
from detector.io.annotations.document import Document, Format
from detector.io.annotations.entries import Entry, Listing, Shape
from detector.io.annotations.locating import fold_name, folders_for
from detector.io.annotations.parsing import read_json
from detector.io.annotations.values import label_text, numbers

_IMAGE_KEYS = ("image", "imagefilename", "imageFilename")


class _Annotation(msgspec.Struct):
    coordinates: dict[str, float | str]
    label: str | int | None = None


class _Image(msgspec.Struct, rename="camel"):
    # Apple's own examples use the second of each pair.
    image: str = ""
    imagefilename: str = ""
    image_filename: str = ""
    annotations: list[_Annotation] | None = None
    annotation: list[_Annotation] | None = None


def _recognises(document: Document) -> bool:
    has_boxes = {"annotations", "annotation"} & set(document.first)
    return bool(not document.keys and has_boxes and _name(document.first))


def _is_named_after_its_image(document: Document) -> bool:
    stem = PureWindowsPath(_name(document.first)).stem
    return _recognises(document) and fold_name(stem) == fold_name(document.path.stem)


def _name(record: dict[str, Any]) -> str:
    return next((str(record[key]) for key in _IMAGE_KEYS if key in record), "")


def _read(document: Document) -> Listing:
    path, folders, entries = document.path, folders_for(document.path), []
    for index, image in enumerate(read_json(path, list[_Image], "Create ML annotations"), start=1):
        where = f"{path}, image {index}"
        if not (name := (image.image or image.imagefilename or image.image_filename).strip()):
            raise AnnotationError(f"{where}: the key `image` is missing.")
        boxes = enumerate(image.annotations or image.annotation or (), start=1)
        entries.append(
            Entry([name], folders, [_read_shape(b, f"{where}, box {n}") for n, b in boxes])
        )
    return Listing(entries)


def _read_shape(box: _Annotation, where: str) -> Shape:
    values = numbers(box.coordinates.get, "x y width height", where)
    return Shape.from_centre(values, label_text(box.label), where)


FORMAT = Format("Create ML", (".json",), _recognises, _read)
FOR_ONE_IMAGE = replace(FORMAT, recognises=_is_named_after_its_image, is_per_image=True)  # labelImg
