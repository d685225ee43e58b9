"""COCO's results format, whose ids must be those of the annotations that it is scored against."""

import logging
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from detector.datasets.detections import CORNERS, TURNED, Detections, outlines, rounded_records
from detector.errors import AnnotationError, ImageError, SettingsError
from detector.geometry.rotated import corners, min_area_box, to_centres
from detector.io.annotations import coco
from detector.io.annotations.entries import Entry, Listing, Shape
from detector.io.annotations.locating import fold_name, path_parts
from detector.io.annotations.placing import place
from detector.io.images.files import read_header
from detector.model.model import Model
from detector.pipeline.run import DetectionRun
from detector.wording import first_few

log = logging.getLogger(__name__)


def coco_results(
    run: DetectionRun, annotations: str | os.PathLike[str] | None = None
) -> Iterator[dict[str, Any]]:
    """Return an iterator over a run's detections, as the records of a COCO results file.

    Args:
        run: a run over still images.
        annotations: the COCO file whose ids to use. By default it is the one among the run's
            inputs, or beside its images. Without any, the images are numbered from 1.
    """
    if run.inputs.has_frames:
        raise SettingsError("COCO results describe still images. Give the run `stills=True`.")
    file = Path(annotations) if annotations else next(iter(run.inputs.coco_files), None)
    entries, category_ids = _find_ids(run.inputs.paths, run.detector.model, file)
    return (
        record
        for result in run
        if result.found is not None
        for record in _as_records(
            result.found, result.name, entries[Path(result.name)], category_ids
        )
    )


def _as_records(
    found: Detections, name: str, entry: Entry, category_ids: dict[str, int]
) -> Iterator[dict[str, Any]]:
    for record in rounded_records(_scale_to_stated_size(found, entry, name)):
        x1, y1, x2, y2 = (record[key] for key in CORNERS)
        yield {
            "image_id": entry.image_id,
            "category_id": category_ids[record["label"]],
            "bbox": [x1, y1, round(x2 - x1, 6), round(y2 - y1, 6)],
            "score": record["score"],
            "file_name": name,
        } | {key: record[key] for key in TURNED if key in record}


def _scale_to_stated_size(found: Detections, entry: Entry, name: str) -> Detections:
    """Undo the scaling and turning that the entry's own boxes would get."""
    if not (entry.stated_size and len(found)):
        return found
    width, height = entry.stated_size
    stated = Shape.from_polygon([0, 0, width, 0, 0, height], None, name)
    try:
        [placed], _ = place(replace(entry, shapes=[stated]), read_header(name), name)
    except ImageError as error:
        log.warning("%s Its results are in its own pixels.", error)
        return found
    start, end = (np.array(each.outline, np.float32) for each in (placed, stated))
    if np.array_equal(start, end):
        return found
    matrix = cv2.getAffineTransform(start, end)

    def move(points: np.ndarray) -> np.ndarray:
        return points @ matrix[:, :2].T + matrix[:, 2]

    boxes = np.sort(move(found.boxes.reshape(-1, 2, 2)), axis=1).reshape(-1, 4)
    if found.turned_boxes is None:
        return replace(found, boxes=boxes)
    turned = np.array([min_area_box(each) for each in move(corners(outlines(found)))])
    rows = to_centres(turned)
    return replace(found, boxes=boxes, turned_boxes=rows)


def _find_ids(
    paths: Sequence[Path], model: Model, annotations: Path | None
) -> tuple[dict[Path, Entry], dict[str, int]]:
    """Return each image's entry, which holds its id, and each label's category id."""
    if annotations:
        listing = coco.read_file(annotations)
        images = _match_entries(paths, listing)
        if unlisted := [path for path in paths if path not in images]:
            raise AnnotationError(
                f"{annotations} has no id, or several, for {first_few(unlisted)}. "
                "Give it as the INPUT, to detect in just its images."
            )
    elif len(beside := list(_find_listings(paths))) == 1:
        [(file, listing, images)] = beside
        log.info("Using the ids of %s.", file)
    else:
        log.info("Numbering the images from 1. For the ids of a COCO file, give --annotations.")
        numbered = {path: Entry([], [], image_id=n) for n, path in enumerate(paths, 1)}
        return numbered, _complete_ids(model.category_ids, model.labels)
    ids, used = listing.category_ids, {m.label for each in listing.entries for m in each.shapes}
    used_ids = [number for label, number in ids.items() if label in used]
    if len(model.labels) == len(used_ids) == 1:  # the one object, perhaps by another name
        ids = {model.labels[0]: used_ids[0]} | ids
    if unknown := [label for label in model.labels if label not in ids]:
        log.warning("The annotations have no category %s; it gets a new id.", first_few(unknown))
    return images, _complete_ids(ids, model.labels)


def _find_listings(paths: Sequence[Path]) -> Iterator[tuple[Path, Listing, dict[Path, Entry]]]:
    """Yield the COCO files that list every image: in their folder, or named after it."""
    folders = {path.absolute().parent for path in paths}
    files = {file for folder in folders for file in folder.glob("*.json")}
    files |= {folder.parent / f"{folder.name}.json" for folder in folders}
    for file in filter(Path.is_file, files):
        with suppress(AnnotationError):
            listing = coco.read_file(file)
            if len(images := _match_entries(paths, listing)) == len(paths):
                yield file, listing, images


def _match_entries(paths: Sequence[Path], listing: Listing) -> dict[Path, Entry]:
    """Give each image the entry that shares the longest end of its path, if only one id does."""
    by_ending: dict[tuple[str, ...], dict[object, Entry]] = defaultdict(dict)
    whole: dict[tuple[str, ...], dict[object, Entry]] = defaultdict(dict)
    for entry in listing.entries:
        endings = _endings(entry.names[0])
        for ending in endings:
            by_ending[ending][entry.image_id] = entry
        whole[endings[0] if endings else ()][entry.image_id] = entry
    entries = {}
    for path in paths:
        shared = next((end for end in _endings(str(path.absolute())) if end in by_ending), None)
        if shared and len(options := whole.get(shared) or by_ending[shared]) == 1:
            [entries[path]] = options.values()
    return entries


def _endings(name: str) -> list[tuple[str, ...]]:
    """Return the ends of a path, longest first."""
    parts = tuple(map(fold_name, path_parts(name)))
    return [parts[start:] for start in range(len(parts))]


def _complete_ids(ids: dict[str, int], labels: Sequence[str]) -> dict[str, int]:
    unused = count(max(ids.values(), default=0) + 1)
    return {label: ids[label] if label in ids else next(unused) for label in labels}
