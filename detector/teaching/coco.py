"""Marks as a COCO file."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import msgspec

from detector.errors import AnnotationError
from detector.export.coco import Bbox, File, Image
from detector.teaching.marks import Box, ImageMarks, Kind, Marks

_DESCRIPTION = "Marks of detector teach"


def write_marks(marks: Marks, path: Path) -> None:
    ids = {label: number for number, label in enumerate(marks.labels, 1)}
    content = File.of(ids, description=_DESCRIPTION)
    for number, (name, image) in enumerate(marks.images.items(), 1):
        content.images.append(_image(number, name, image, marks.labels))
        for box in image.boxes:
            if box.label and box.kind != "rejected":
                bbox, turned = ((), (*_bbox(box), box.angle)) if box.angle else (_bbox(box), ())
                content.add(ids[box.label], bbox, turned, box.kind == "ignored")
    content.save(path)


def _image(number: int, name: str, marks: ImageMarks, labels: Sequence[str]) -> Image:
    image = Image(number, name, *marks.size, partial=marks.checked is None)
    if rejected := marks.of_kind("rejected"):
        image.rejected = tuple(map(_bbox, rejected))
        image.rejected_labels = tuple(box.label for box in rejected)
    if marks.checked is not None:
        image.unchecked = tuple(label for label in labels if label not in marks.checked)
    return image


def _bbox(box: Box) -> Bbox:
    return box.x, box.y, box.width, box.height


def read_marks(path: Path) -> Marks:
    """Only a file of `write_marks`: any other would lose what we do not know of it."""
    try:
        content = msgspec.json.decode(path.read_bytes(), type=File)
        if content.info != {"description": _DESCRIPTION}:
            raise ValueError("another tool wrote it")
        return _marks(content)
    except (ValueError, KeyError) as error:
        raise AnnotationError(
            f"{path} is not a whole file of marks from `detector teach` ({error}), and is left as "
            "it is. Give another with --marks; --boxes copies annotations into that."
        ) from error


def _marks(content: File) -> Marks:
    labels = {category.id: category.name for category in content.categories}
    boxes = defaultdict(list)
    for each in content.annotations:
        kind: Kind = "ignored" if each.iscrowd else "object"
        boxes[each.image_id].append(_box(each.turned or each.bbox, labels[each.category_id], kind))
    for image in content.images:
        for bbox, meant in zip(image.rejected, image.rejected_labels, strict=True):
            boxes[image.id].append(_box(bbox, meant, "rejected"))
    images = {
        image.file_name: ImageMarks(
            (image.width, image.height),
            tuple(boxes[image.id]),
            None if image.partial else frozenset(labels.values()) - set(image.unchecked),
        )
        for image in content.images
    }
    return Marks(tuple(labels.values()), images)


def _box(bbox: Bbox, label: str | None, kind: Kind) -> Box:
    """Converted, so that its values are checked."""
    values = dict(zip(("x", "y", "width", "height", "angle"), bbox, strict=False))
    return msgspec.convert({**values, "label": label, "kind": kind}, Box)
