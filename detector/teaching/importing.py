"""Existing annotations, copied into the marks. Their own files are only read."""

import dataclasses
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from detector.datasets.annotations import read_annotations
from detector.datasets.sample import Dataset, Sample
from detector.errors import AnnotationError, DetectorError
from detector.geometry.boxes import areas
from detector.geometry.overlap import best_iou
from detector.geometry.rotated import as_rotated, enclosing_boxes
from detector.io.annotations import formats
from detector.io.annotations.damage import collect_damage
from detector.io.annotations.locating import child_named
from detector.io.folders import files_under
from detector.teaching.folder import Folder
from detector.teaching.labels import add_labels, relabel_image
from detector.teaching.marks import Box, ImageMarks, Marks, Photo, assign_ids, digest, rows
from detector.wording import counted, first_few

_TIGHTER = 0.8  # of the upright box's area, for a polygon to be worth a rotated box
_SAME_BOX = 0.98  # IoU


class Import(NamedTuple):
    marks: Marks
    copied: int  # images
    remarks: list[str]  # on what was not copied


def find_annotations(folder: Folder) -> tuple[Path, list[Path]]:
    """Return the set that the folder is part of, and the files that may hold its annotations."""
    is_part = folder.path.name.lower() in ("images", "jpegimages")  # as YOLO and VOC have it
    if is_part and (beside := child_named(folder.path.parent, "labels", "annotations")):
        return folder.path.parent, files_under(beside, formats.SUFFIXES)
    return folder.path, folder.documents


def import_annotations(marks: Marks, source: Path, folder: Folder) -> Import:
    """Copy the boxes of the images that the user has neither marked nor changed."""
    dataset, faults = _read(source, folder)
    samples = {folder.name_of(Path(each.name)): each for each in dataset.samples}
    if not samples.keys() - {None}:
        raise AnnotationError(f"{source} describes none of the images in {folder.path}.")
    names = {each: marks.label_ids.get(each, each) for each in dataset.labels}  # if renamed since
    names = {old: new for old, new in names.items() if old not in marks.labels}
    new, kept = {}, []
    for name, sample in samples.items():
        # One without boxes may only be waiting for them.
        if not (name and len(sample.boxes) and (photo := folder.try_to_identify(name))):
            continue
        image, own = _convert(sample, photo, dataset.labels), marks.images.get(name)
        image = relabel_image(image, names)
        if own and (own.imported == image.imported or _have_same_objects(own, image)):
            continue
        if not own or own.imported == _digest_boxes(own) or (own.is_empty and not own.imported):
            new[name] = image
        else:
            kept.append(name)
    used = dict.fromkeys(box.label for image in new.values() for box in image.boxes.values())
    in_order = [*(names.get(label, label) for label in dataset.labels), *used]
    marks = add_labels(marks, [label for label in in_order if label and label in used])
    labels = frozenset(marks.labels)
    new = {
        n: replace(each, checked=each.checked and each.checked & labels) for n, each in new.items()
    }
    marks = dataclasses.replace(marks, images={**marks.images, **new})
    return Import(marks, len(new), _describe_omissions(source, kept, faults, dataset))


def _read(source: Path, folder: Folder) -> tuple[Dataset, list[str]]:
    with collect_damage() as faults:
        try:
            return read_annotations(source), list(faults)
        except DetectorError:  # perhaps only for want of its images
            try:
                return read_annotations(source, images=folder.path), list(faults)
            except DetectorError as error:
                raise AnnotationError(first_few(faults, " ") or str(error)) from error


def _describe_omissions(
    source: Path, kept: list[str], faults: list[str], dataset: Dataset
) -> list[str]:
    notes = []
    if kept:
        images = counted(len(kept), "image")
        notes.append(f"Kept your marks of {images}, where {source} differs: {first_few(kept)}.")
    if faults:
        notes.append(
            f"Passed over {counted(len(faults), 'damaged file')}. {first_few(faults, ' ')}"
        )
    if skipped := dataset.skipped:
        images = counted(len(skipped), "missing or unreadable image")
        notes.append(f"Passed over the annotations of {images}: {first_few(skipped)}.")
    return notes


def _have_same_objects(first: ImageMarks, second: ImageMarks) -> bool:
    if first.count_objects() != second.count_objects():
        return False
    places = (enclosing_boxes(rows(each.of_kind("object"))) for each in (first, second))
    return bool((best_iou(*places) > _SAME_BOX).all())


def _digest_boxes(image: ImageMarks) -> str:
    return digest(sorted(map(digest, image.boxes.values())))


def _convert(sample: Sample, photo: Photo, labels: tuple[str, ...]) -> ImageMarks:
    boxes = list(map(Box.of, _choose_outlines(sample), sample.labels))
    boxes += [Box.of(row, None, "rejected") for row in sample.rejected]
    checked = set(labels)
    for row, label in zip(sample.ignored, sample.ignored_labels, strict=True):
        meant = [label] if label else labels
        if (row[:2] < 0).all() and (row[2:] > sample.size).all():  # the whole image
            checked -= set(meant)
        else:
            boxes += [Box.of(row, each, "ignored") for each in meant]
    image = ImageMarks(photo, assign_ids(boxes), None if sample.is_partial else frozenset(checked))
    return replace(image, imported=_digest_boxes(image))


def _choose_outlines(sample: Sample) -> np.ndarray:
    """Keep rotated boxes as they were drawn. The polygon of a round object has no real angle."""
    outlines = sample.outlines
    is_rectangle = (np.abs(enclosing_boxes(outlines) - sample.boxes) < 1).all(axis=1)
    is_tighter = areas(outlines) < _TIGHTER * areas(sample.boxes)
    return np.where((is_rectangle | is_tighter)[:, None], outlines, as_rotated(sample.boxes))
