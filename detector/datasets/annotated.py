"""Annotated images from whatever a caller gives: a file, several, or boxes in memory."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from detector.datasets.annotations import read_annotations
from detector.datasets.detections import Detections, outlines
from detector.datasets.folders import read_folder
from detector.datasets.sample import Dataset, Sample
from detector.errors import AnnotationError
from detector.geometry.boxes import sizes
from detector.geometry.rotated import as_rotated, enclosing_boxes, from_centres
from detector.io.annotations.splits import Purpose
from detector.io.annotations.values import MAX_COORDINATE, label_text
from detector.io.images.files import ImageSource

File = str | os.PathLike[str]
Boxes = File | Sequence[File] | Sequence[Any] | np.ndarray | Dataset
ImagesOfBoxes = File | Sequence[ImageSource] | np.ndarray


def read_annotated(
    boxes: Boxes,
    images: ImagesOfBoxes | None,
    split: str | None,
    purpose: Purpose,
    strict: bool,
    label: str = "object",
) -> Dataset:
    """Read any form of annotations. Boxes in memory that have no label get `label`."""
    if isinstance(boxes, Dataset):
        return boxes
    sources = [boxes] if isinstance(boxes, str | os.PathLike) else boxes
    if not isinstance(sources, Sequence | np.ndarray) or not len(sources):
        raise AnnotationError("`boxes` must be a path, several, or a list of each image's boxes.")
    if not all(isinstance(each, str | os.PathLike) for each in sources):
        return _from_memory(sources, images, label)
    if not isinstance(images, str | os.PathLike | None):
        raise AnnotationError("With an annotation file, `images` is the folder of its images.")
    return _join([
        read_annotations(each, images=images, split=split, purpose=purpose, strict=strict)
        for each in dict.fromkeys(sources)
    ])  # fmt: skip


def _join(parts: Sequence[Dataset]) -> Dataset:
    """Join data sets. One with boxes, but none of some label, is not background for that label."""
    if len(parts) == 1:
        return parts[0]
    labels = tuple(dict.fromkeys(label for part in parts for label in part.labels))
    samples = [
        sample.ignoring([label for label in labels if part.labels and label not in part.labels])
        for part in parts
        for sample in part.samples
    ]
    # Their ids may clash, so the labels get new ones when they are needed.
    return Dataset(tuple(samples), labels, skipped=sum((part.skipped for part in parts), ()))


def _from_memory(boxes: Sequence[Any] | np.ndarray, images: Any, label: str) -> Dataset:
    samples = read_folder(images, strict=True).samples if images is not None else ()
    if len(samples) != len(boxes):
        raise AnnotationError(
            f"`boxes` has {len(boxes)} items and `images` {len(samples)}. Give one for each image."
        )
    samples = tuple(_add_boxes(*pair, label) for pair in zip(samples, boxes, strict=True))
    return Dataset(samples, tuple(dict.fromkeys(name for each in samples for name in each.labels)))


def _add_boxes(sample: Sample, given: Any, label: str) -> Sample:
    if isinstance(given, Detections):
        boxes, labels = as_rotated(outlines(given)), given.labels.tolist()
    else:
        groups = given if isinstance(given, Mapping) else {label: given}
        parts = [
            (label_text(name), _parse_boxes(rows, sample.name)) for name, rows in groups.items()
        ]
        boxes = np.concatenate([np.empty((0, 5)), *(rows for _, rows in parts)])
        labels = [name for name, rows in parts for _ in rows]
    upright = enclosing_boxes(boxes)
    is_inside = (upright[:, 2:] > 0).all() and (upright[:, :2] < sample.size).all()
    if not ((sizes(boxes) > 0).all() and is_inside and all(labels)):
        raise AnnotationError(f"A box of {sample.name} has no area or label, or lies outside it.")
    rotated = boxes if boxes[:, 4].any() else None
    return replace(sample, boxes=upright, labels=tuple(labels), rotated=rotated)


def _parse_boxes(given: Any, name: str) -> np.ndarray:
    try:
        rows = np.atleast_2d(np.asarray(given, float))
    except (TypeError, ValueError):
        rows = np.full((1, 1), np.nan)
    if not rows.size:
        return np.empty((0, 5))
    if rows.shape[1:] not in ((4,), (5,)) or not (np.abs(rows) <= MAX_COORDINATE).all():
        raise AnnotationError(
            f"The boxes of {name} must be rows of x1,y1,x2,y2 or of cx,cy,width,height,angle."
        )
    return as_rotated(rows) if rows.shape[1] == 4 else from_centres(rows)
