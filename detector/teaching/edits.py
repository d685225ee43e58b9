"""Changes to one image's marks. Those of two tabs add up, and one sent twice counts once."""

import dataclasses
from collections.abc import Iterable, Mapping

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from detector.errors import AnnotationError
from detector.geometry.overlap import best_iou
from detector.teaching.labels import add_labels, clean_label, find_label
from detector.teaching.marks import Box, ImageMarks, Marks, Photo, assign_ids, rows
from detector.teaching.proposals import find_answered

_SAME_OBJECT = 0.6  # the IoU of two drawings of it


class Edit(Struct, frozen=True, forbid_unknown_fields=True):
    """A change, with what its author saw, so that it cannot undo or repeat another's.

    Args:
        add: the boxes as they shall be, by id.
        remove: the boxes as they were seen, by id. One that is mended is in both. One that has
            changed since is left as it is.
        done: whether the image is finished from now on; None leaves that as it is.
        checked: the labels that it is finished for; by default all.
        seen: the ids of the boxes that were on show; by default all. A new box is left out if it
            repeats one of the others.
        proposed: the ids in `add` that answer a proposal, and were not drawn.
    """

    add: dict[str, Box] = {}
    remove: dict[str, Box] = {}
    done: bool | None = None
    checked: frozenset[str] | None = None
    seen: frozenset[str] | None = None
    proposed: frozenset[str] = frozenset()

    @classmethod
    def of(cls, boxes: Iterable[Box], done: bool | None = None) -> "Edit":
        return cls(assign_ids(boxes), done=done)


def name_labels(edit: Edit, marks: Marks) -> Edit:
    """Put the present names in place of label ids. Only a drawn box needs its label to exist."""
    names, drawn = marks.label_ids, edit.add.keys() - edit.proposed

    def rename(boxes: Mapping[str, Box]) -> dict[str, Box]:
        return {
            id: replace(box, label=box.label and find_label(marks, box.label))
            for id, box in boxes.items()
            if box.label is None or box.label in names or id in drawn
        }

    checked = edit.checked and frozenset(names[id] for id in edit.checked if id in names)
    return replace(edit, add=rename(edit.add), remove=rename(edit.remove), checked=checked)


def edit_image(marks: Marks, name: str, photo: Photo, edit: Edit) -> Marks:
    """Apply an edit to a photograph in the folder. Any label that is new is added."""
    marks, image = _apply(marks, marks.images.get(name, ImageMarks(photo)), edit)
    return dataclasses.replace(marks, images={**marks.images, name: image})


def edit_unmatched(marks: Marks, name: str, photo: Photo, edit: Edit) -> Marks:
    """Apply an edit to a photograph that has left the folder since it was shown."""
    unmatched = list(marks.unmatched)
    at = next((at for at, (_, each) in enumerate(unmatched) if each.photo == photo), None)
    name, image = (name, ImageMarks(photo)) if at is None else unmatched.pop(at)
    marks, image = _apply(marks, image, edit)
    return dataclasses.replace(marks, unmatched=(*unmatched, (name, image)))


def _apply(marks: Marks, image: ImageMarks, edit: Edit) -> tuple[Marks, ImageMarks]:
    added = {id: _check_box(box, image.photo.size) for id, box in edit.add.items()}
    marks = add_labels(marks, (box.label for box in added.values() if box.label))
    boxes, repeats = dict(image.boxes), _find_repeats(added, edit, image)
    for id in edit.remove | added:
        if boxes.get(id) != edit.remove.get(id) or id in repeats:
            continue
        if id in added:
            boxes[id] = added[id]
        else:
            del boxes[id]
    covered = frozenset(marks.labels) if edit.checked is None else edit.checked
    checked = {None: image.checked, True: covered, False: None}[edit.done]
    return marks, replace(image, boxes=boxes, checked=checked)


def _find_repeats(added: Mapping[str, Box], edit: Edit, image: ImageMarks) -> set[str]:
    """Return the ids of the new boxes whose objects were marked meanwhile, in another tab."""
    seen = image.boxes.keys() if edit.seen is None else edit.seen
    if not (unseen := [box for id, box in image.boxes.items() if id not in seen]):
        return set()
    new = {id: box for id, box in added.items() if id not in edit.remove}
    labels = np.array([box.label or "" for box in new.values()], str)
    answered = find_answered(rows(new.values()), labels, unseen)

    def is_drawn_twice(box: Box) -> bool:
        alike = (each for each in unseen if (each.label, each.kind) == (box.label, box.kind))
        return bool(best_iou(rows([box]), rows(alike))[0] > _SAME_OBJECT)

    return {
        id
        for (id, box), is_answered in zip(new.items(), answered, strict=True)
        if (is_answered if id in edit.proposed else is_drawn_twice(box))
    }


def _check_box(box: Box, size: tuple[int, int]) -> Box:
    width, height = size
    if not (-box.width < box.x < width and -box.height < box.y < height):
        raise AnnotationError("That box lies outside the image.")
    if box.kind == "rejected":  # the file has room only for an upright one
        return replace(box, label=box.label and clean_label(box.label), angle=0.0)
    return replace(box, label=clean_label(box.label))
