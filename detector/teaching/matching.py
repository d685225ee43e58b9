"""Marks belong to a photograph's content, and follow it when it is renamed or moved."""

import dataclasses
from collections.abc import Collection

from msgspec.structs import replace

from detector.teaching.folder import Folder
from detector.teaching.marks import Box, ImageMarks, Marks, Photo, digest


def match_photos(marks: Marks, folder: Folder) -> Marks:
    """Put each image's marks under its photograph's present name, or else among the unmatched."""
    images: dict[str, ImageMarks] = {}
    strays, unmatched = [], []
    for name, image in (*marks.images.items(), *marks.unmatched):
        photo = folder.try_to_identify(name)
        if photo and image.photo in (photo, Photo(photo.size)) and _is_free(name, images):
            images[name] = replace(image, photo=photo)
        else:
            strays.append((name, image))
    for name, image in strays:
        if found := next((n for n in folder.find(image.photo) if _is_free(n, images)), None):
            images[found] = image
        elif not image.is_empty:
            unmatched.append((name, image))
    return dataclasses.replace(marks, images=images, unmatched=tuple(unmatched))


def count_renamed(before: Marks, after: Marks) -> int:
    known = {(name, image.photo) for name, image in (*before.images.items(), *before.unmatched)}
    return sum(
        known.isdisjoint([(name, image.photo), (name, Photo(image.photo.size))])
        for name, image in after.images.items()
    )


def _is_free(name: str, images: dict[str, ImageMarks]) -> bool:
    return name not in images or images[name].is_empty


def unmatched_key(name: str, image: ImageMarks) -> str:
    return digest((name, image.photo))


def may_fit(name: str, image: ImageMarks, marks: Marks, folder: Folder) -> Photo | None:
    """Return the photograph that has this name now, if it has no marks and the same shape."""
    if marks.state(name) or not (photo := folder.try_to_identify(name)):
        return None
    (width, height), (old_width, old_height) = photo.size, image.photo.size
    slack = max(1, width / old_width)  # a pixel, for rounding
    return photo if abs(old_height * width / old_width - height) <= slack else None


def adopt_unmatched(marks: Marks, keys: Collection[str], folder: Folder) -> Marks:
    """Give these marks to the photographs that have their names now, as the user says they fit."""
    images, unmatched = dict(marks.images), []
    for name, image in marks.unmatched:
        is_wanted = unmatched_key(name, image) in keys and _is_free(name, images)
        if is_wanted and (photo := may_fit(name, image, marks, folder)):
            factor = photo.size[0] / image.photo.size[0]
            boxes = {id: _scale(box, factor) for id, box in image.boxes.items()}
            images[name] = replace(image, photo=photo, boxes=boxes)
        else:
            unmatched.append((name, image))
    return dataclasses.replace(marks, images=images, unmatched=tuple(unmatched))


def discard_unmatched(marks: Marks, keys: Collection[str]) -> Marks:
    kept = tuple(each for each in marks.unmatched if unmatched_key(*each) not in keys)
    return dataclasses.replace(marks, unmatched=kept)


def _scale(box: Box, factor: float) -> Box:
    corners = (box.x, box.y, box.x + box.width, box.y + box.height)
    return Box.of([*(factor * each for each in corners), box.angle], box.label, box.kind)
