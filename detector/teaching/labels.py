"""Adding, renaming, merging and deleting labels. Each function returns the changed marks."""

import dataclasses
import uuid
from collections.abc import Callable, Iterable, Mapping

from msgspec.structs import replace

from detector.errors import AnnotationError
from detector.io.annotations.values import label_text
from detector.teaching.marks import ImageMarks, Marks
from detector.training.dataset import MAX_LABELS

MAX_LABEL_LENGTH = 100


def clean_label(typed: str | None) -> str:
    label = label_text(typed)
    if not 0 < len(label) <= MAX_LABEL_LENGTH:
        raise AnnotationError(f"A label needs a name, of at most {MAX_LABEL_LENGTH} characters.")
    return label


def find_label(marks: Marks, id: str) -> str:
    if id not in marks.label_ids:
        raise AnnotationError("That label has been deleted. Choose another.")
    return marks.label_ids[id]


def add_label(marks: Marks, id: str, name: str) -> Marks:
    """Add a label. If there is one of that name, the id becomes another of its ids."""
    if id in marks.label_ids:
        return marks
    marks = dataclasses.replace(marks, label_ids={**marks.label_ids, id: clean_label(name)})
    if (count := len(marks.labels)) > MAX_LABELS:
        raise AnnotationError(f"There would be {count} labels; the limit is {MAX_LABELS}.")
    return marks


def add_labels(marks: Marks, names: Iterable[str]) -> Marks:
    """Add those that are new. The name is also the id, so an import finds it after a renaming."""
    for name in map(clean_label, dict.fromkeys(names)):
        if name not in marks.labels:
            marks = add_label(marks, uuid.uuid4().hex if name in marks.label_ids else name, name)
    return marks


def rename_label(marks: Marks, old: str, new: str) -> Marks:
    new = clean_label(new)
    if new != old and new in marks.labels:
        raise AnnotationError(f"There is a label {new} already. Merge the two, or choose another.")
    ids = {id: new if name == old else name for id, name in marks.label_ids.items()}
    return _change_images(marks, ids, lambda _, image: relabel_image(image, {old: new}))


def merge_label(marks: Marks, old: str, into: str) -> Marks:
    """Give one label's boxes to another. An image stays done only if it was done for both."""
    if old == into:
        return marks
    both = {label for label in (old, into) if marks.counts[label]}

    def merge(_: str, image: ImageMarks) -> ImageMarks:
        if image.checked and not both <= image.checked:
            image = replace(image, checked=image.checked - {old, into})
        return relabel_image(image, {old: into})

    ids = {id: name for id, name in marks.label_ids.items() if name != old}
    return _change_images(marks, ids | dict.fromkeys(marks.list_ids(old), into), merge)


def delete_label(marks: Marks, label: str) -> Marks:
    def delete(_: str, image: ImageMarks) -> ImageMarks:
        boxes = {id: box for id, box in image.boxes.items() if box.label != label}
        return replace(image, boxes=boxes, checked=image.checked and image.checked - {label})

    ids = {id: name for id, name in marks.label_ids.items() if name != label}
    return _change_images(marks, ids, delete)


def restore_label(marks: Marks, before: Marks, label: str) -> Marks:
    """Undo the deleting or merging of a label, and keep whatever else has changed since."""
    own = dict.fromkeys(before.list_ids(label), label)
    into = marks.label_ids.get(before.id_of[label])
    if into == label:
        return marks
    if label in marks.labels:
        raise AnnotationError(f"There is a new label {label}. Rename that one first.")
    earlier = {(n, each.photo): each for n, each in (*before.images.items(), *before.unmatched)}

    def restore(name: str, image: ImageMarks) -> ImageMarks:
        if not (old := earlier.get((name, image.photo))):
            return image
        boxes = {id: box for id, box in old.boxes.items() if box.label == label}
        if into:  # they may have been moved, removed or relabelled since
            merged = ((id, box) for id, box in image.boxes.items() if box.label == into)
            boxes = {id: replace(box, label=label) for id, box in merged if id in boxes}
        checked = image.checked
        if checked is not None and old.checked:
            checked |= old.checked & {label, into}
        return replace(image, boxes={**image.boxes, **boxes}, checked=checked)

    ids = {**marks.label_ids, **own}
    in_order = {id: ids[id] for id in (*before.label_ids, *ids) if id in ids}
    return _change_images(marks, in_order, restore)


def relabel_image(image: ImageMarks, names: Mapping[str, str]) -> ImageMarks:
    boxes = {
        id: replace(box, label=box.label and names.get(box.label, box.label))
        for id, box in image.boxes.items()
    }
    checked = image.checked and frozenset(names.get(each, each) for each in image.checked)
    return replace(image, boxes=boxes, checked=checked)


def _change_images(
    marks: Marks, label_ids: Mapping[str, str], change: Callable[[str, ImageMarks], ImageMarks]
) -> Marks:
    images = {name: change(name, image) for name, image in marks.images.items()}
    unmatched = tuple((name, change(name, image)) for name, image in marks.unmatched)
    return Marks(label_ids, images, unmatched, marks.id)
