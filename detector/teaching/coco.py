"""Marks as a COCO file. Other tools pass over the keys that are our own."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np
from msgspec import Struct

from detector.errors import AnnotationError
from detector.geometry.turned import corners
from detector.runtime.files import replacing
from detector.teaching.marks import Angle, Box, Coordinate, ImageMarks, Marks, Side

_INFO = {"description": "Marks of detector teach"}

_Upright = tuple[Coordinate, Coordinate, Side, Side]


class _Image(Struct, omit_defaults=True):
    id: int
    file_name: str
    width: int
    height: int
    partial: bool = False
    rejected: tuple[_Upright, ...] = ()
    rejected_labels: tuple[str | None, ...] = ()
    unchecked: tuple[str, ...] = ()


class _Annotation(Struct, omit_defaults=True, gc=False):
    id: int
    image_id: int
    category_id: int
    bbox: _Upright
    area: float
    iscrowd: int
    segmentation: tuple[list[float], ...]
    turned: tuple[Coordinate, Coordinate, Side, Side, Angle] | None = None  # as in `Box`


class _Category(Struct):
    id: int
    name: str


class _File(Struct):
    info: dict[str, str]
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category]


def write_marks(marks: Marks, path: Path) -> None:
    ids = {label: number for number, label in enumerate(marks.labels, 1)}
    content = _File(_INFO, [], [], [_Category(number, label) for label, number in ids.items()])
    for number, (name, image) in enumerate(marks.images.items(), 1):
        content.images.append(_image(number, name, image, marks.labels))
        for box in image.boxes:
            if box.label and box.kind != "rejected":
                identities = len(content.annotations) + 1, number, ids[box.label]
                content.annotations.append(_annotation(box, identities))
    _add_polygons([each for each in content.annotations if each.turned])
    with replacing(path) as stream:
        stream.write(msgspec.json.encode(content))


def _image(number: int, name: str, marks: ImageMarks, labels: Sequence[str]) -> _Image:
    image = _Image(number, name, *marks.size, partial=marks.checked is None)
    if rejected := marks.of_kind("rejected"):
        image.rejected = tuple((box.x, box.y, box.width, box.height) for box in rejected)
        image.rejected_labels = tuple(box.label for box in rejected)
    if marks.checked is not None:
        image.unchecked = tuple(label for label in labels if label not in marks.checked)
    return image


def _annotation(box: Box, identities: tuple[int, int, int]) -> _Annotation:
    bbox, area = (box.x, box.y, box.width, box.height), round(box.width * box.height, 2)
    turned = (*bbox, box.angle) if box.angle else None
    return _Annotation(*identities, bbox, area, int(box.kind == "ignored"), (), turned)


def _add_polygons(annotations: Sequence[_Annotation]) -> None:
    """To other tools a turned box is a polygon, with the upright box around it as its `bbox`."""
    boxes = np.reshape([each.turned or () for each in annotations], (-1, 5))
    boxes[:, 2:4] += boxes[:, :2]
    points = corners(boxes).round(3)
    bounds = np.hstack([points.min(axis=1), np.ptp(points, axis=1)]).round(3).tolist()
    for each, bbox, polygon in zip(
        annotations, bounds, points.reshape(-1, 8).tolist(), strict=True
    ):
        each.bbox, each.segmentation = tuple(bbox), (polygon,)


def read_marks(path: Path) -> Marks:
    """Only a file of `write_marks`: any other would lose what we do not know of it."""
    try:
        content = msgspec.json.decode(path.read_bytes(), type=_File)
        if content.info != _INFO:
            raise ValueError("another tool wrote it")
        return _marks(content)
    except (ValueError, KeyError) as error:
        raise AnnotationError(
            f"{path} is not a whole file of marks from `detector teach` ({error}), and is left as "
            "it is. Give another with --marks; --boxes copies annotations into that."
        ) from error


def _marks(content: _File) -> Marks:
    labels = {category.id: category.name for category in content.categories}
    boxes = defaultdict(list)
    for each in content.annotations:
        place = each.turned or (*each.bbox, 0.0)
        label = labels[each.category_id]
        boxes[each.image_id].append(Box(*place, label, "ignored" if each.iscrowd else "object"))
    for image in content.images:
        for bbox, meant in zip(image.rejected, image.rejected_labels, strict=True):
            boxes[image.id].append(Box(*bbox, 0.0, meant, "rejected"))
    images = {
        image.file_name: ImageMarks(
            (image.width, image.height),
            tuple(boxes[image.id]),
            None if image.partial else frozenset(labels.values()) - set(image.unchecked),
        )
        for image in content.images
    }
    return Marks(tuple(labels.values()), images)
