"""Existing annotations, copied into the marks. Their own files are only read."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from detector.datasets.annotations import read_annotations
from detector.datasets.sample import Sample
from detector.errors import AnnotationError, DetectorError
from detector.geometry.boxes import areas
from detector.geometry.rotated import as_rotated, enclosing_boxes
from detector.io.annotations.locating import child_named
from detector.teaching.folder import Folder
from detector.teaching.marks import Box, ImageMarks, Marks
from detector.wording import counted

log = logging.getLogger(__name__)

_TIGHTER = 0.8  # of the upright box's area, for a polygon to be worth a turned box


def with_annotations(marks: Marks, sources: Sequence[Path], folder: Folder) -> Marks:
    """An image keeps the marks that it has."""
    for source in sources:
        try:
            dataset = read_annotations(source)
        except DetectorError:  # perhaps only for want of its images
            dataset = read_annotations(source, images=folder.path)
        named = {folder.name_of(Path(each.name)): each for each in dataset.samples}
        if not named.keys() - {None}:
            raise AnnotationError(f"{source} describes none of the images in {folder.path}.")
        # One without boxes may only be waiting for them.
        new = {
            name: _image_marks(sample, dataset.labels)
            for name, sample in named.items()
            if name and name not in marks.images and len(sample.boxes)
        }
        log.info("Copied the boxes of %s from %s.", counted(len(new), "image"), source)
        labels = [box.label for image in new.values() for box in image.boxes if box.label]
        labels = list(dict.fromkeys([*dataset.labels, *labels]))
        marks = Marks(marks.with_labels(labels).labels, {**marks.images, **new})
    return marks


def found_annotations(folder: Folder) -> Marks:
    """Those that lie in the folder, or beside it as YOLO and Pascal VOC have them."""
    is_part = folder.path.name.lower() in ("images", "jpegimages")
    if is_part and child_named(folder.path.parent, "labels", "annotations"):
        source = folder.path.parent
    elif folder.may_hold_annotations:
        source = folder.path
    else:
        return Marks()
    try:
        return with_annotations(Marks(), [source], folder)
    except DetectorError as error:
        log.warning("Starting without annotations; --boxes can name them. %s", error)
        return Marks()


def _image_marks(sample: Sample, labels: Sequence[str]) -> ImageMarks:
    boxes = list(map(Box.of, _closest(sample), sample.labels))
    boxes += [Box.of(row, None, "rejected") for row in sample.rejected]
    checked = set(labels)
    for row, label in zip(sample.ignored, sample.ignored_labels, strict=True):
        meant = [label] if label else labels
        if (row[:2] < 0).all() and (row[2:] > sample.size).all():  # the whole image
            checked -= set(meant)
        else:
            boxes += [Box.of(row, each, "ignored") for each in meant]
    done = None if sample.is_partial else frozenset(checked)
    return ImageMarks(sample.size, tuple(dict.fromkeys(boxes)), done)


def _closest(sample: Sample) -> np.ndarray:
    """Turned boxes as they were drawn. The polygon of a round object has no angle to speak of."""
    outlines = sample.outlines
    is_rectangle = (np.abs(enclosing_boxes(outlines) - sample.boxes) < 1).all(axis=1)
    is_tighter = areas(outlines) < _TIGHTER * areas(sample.boxes)
    return np.where((is_rectangle | is_tighter)[:, None], outlines, as_rotated(sample.boxes))
