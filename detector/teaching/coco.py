"""Marks as a COCO file. Format 2 adds ids, each photograph's hash, and the unmatched marks."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec

from detector.errors import AnnotationError
from detector.export.coco import Bbox, Category, File, Image
from detector.io.annotations.coco import MARKS_DESCRIPTION
from detector.teaching.marks import Box, ImageMarks, Kind, Marks, Photo, digest

VERSION = 2


class _Image(Image, omit_defaults=True):
    file_bytes: int = 0
    file_sha256: str = ""
    box_ids: tuple[str, ...] = ()  # of its annotations, and then of its rejections
    imported: str = ""


class _Category(Category):
    label_ids: tuple[str, ...] = ()


class _File(File, omit_defaults=True):
    images: list[_Image]  # type: ignore[assignment]
    categories: list[_Category]  # type: ignore[assignment]
    unmatched: "_File | None" = None  # apart, where no other reader takes them for annotations


def write_marks(marks: Marks, path: Path) -> None:
    content = _encode(marks.images.items(), marks)
    content.info = {"description": MARKS_DESCRIPTION, "version": str(VERSION), "id": marks.id}
    content.unmatched = _encode(marks.unmatched, marks) if marks.unmatched else None
    content.save(path)


def _encode(images: Iterable[tuple[str, ImageMarks]], marks: Marks) -> _File:
    numbers = {label: number for number, label in enumerate(marks.labels, 1)}
    categories = [_Category(n, label, tuple(marks.list_ids(label))) for label, n in numbers.items()]
    content = _File({}, [], [], categories)
    for number, (name, image) in enumerate(images, 1):
        content.images.append(_encode_image(number, name, image, marks.labels))
        for box in image.boxes.values():
            if box.label and box.kind != "rejected":
                bbox, turned = ((), (*_bbox(box), box.angle)) if box.angle else (_bbox(box), ())
                content.add(numbers[box.label], bbox, turned, box.kind == "ignored")
    return content


def _encode_image(number: int, name: str, marks: ImageMarks, labels: Iterable[str]) -> _Image:
    photo, rejected, checked = marks.photo, marks.of_kind("rejected"), marks.checked
    return _Image(
        number,
        name,
        *photo.size,
        partial=checked is None,
        rejected=tuple(map(_bbox, rejected)),
        rejected_labels=tuple(box.label for box in rejected),
        unchecked=() if checked is None else tuple(each for each in labels if each not in checked),
        file_bytes=photo.file_bytes,
        file_sha256=photo.sha256,
        box_ids=tuple(sorted(marks.boxes, key=lambda id: marks.boxes[id].kind == "rejected")),
        imported=marks.imported,
    )


def _bbox(box: Box) -> Bbox:
    return box.x, box.y, box.width, box.height


def read_marks(path: Path) -> Marks:
    """Read only a file of `write_marks`: any other would lose what we do not know of it."""
    try:
        content = msgspec.json.decode(path.read_bytes(), type=_File)
        if content.info.get("description") != MARKS_DESCRIPTION:
            raise ValueError("another tool wrote it")
        if int(content.info.get("version", 1)) > VERSION:
            raise ValueError("a newer release wrote it")
        return _decode(content)
    except (ValueError, KeyError) as error:
        raise AnnotationError(
            f"{path} is not a whole file of marks from `detector teach` ({error}), and is left as "
            "it is. Give another with --marks; --boxes copies annotations into that."
        ) from error


def _decode(content: _File) -> Marks:
    """Ids that format 1 lacks are derived from the file, so that every reading gives the same."""
    ids = {id: each.name for each in content.categories for id in each.label_ids or [each.name]}
    labels = {category.id: category.name for category in content.categories}
    unmatched = _decode_images(content.unmatched, labels) if content.unmatched else ()
    images = dict(_decode_images(content, labels))
    return Marks(ids, images, tuple(unmatched), content.info.get("id", ""))


def _decode_images(content: _File, labels: dict[int, str]) -> Iterator[tuple[str, ImageMarks]]:
    boxes = defaultdict(list)
    for each in content.annotations:
        kind: Kind = "ignored" if each.iscrowd else "object"
        boxes[each.image_id].append(_box(each.turned or each.bbox, labels[each.category_id], kind))
    for image in content.images:
        rejected = zip(image.rejected, image.rejected_labels, strict=True)
        own = boxes[image.id] + [_box(bbox, label, "rejected") for bbox, label in rejected]
        has_ids = len(set(image.box_ids)) == len(own)
        ids = image.box_ids if has_ids else map(digest, enumerate(own))
        photo = Photo((image.width, image.height), image.file_bytes, image.file_sha256)
        checked = None if image.partial else frozenset(labels.values()) - set(image.unchecked)
        by_id = dict(zip(ids, own, strict=True))
        yield image.file_name, ImageMarks(photo, by_id, checked, image.imported)


def _box(bbox: Bbox, label: str | None, kind: Kind) -> Box:
    """Make a box by conversion, which checks its values."""
    values = dict(zip(("x", "y", "width", "height", "angle"), bbox, strict=False))
    return msgspec.convert({**values, "label": label, "kind": kind}, Box)
