"""COCO's results format, whose ids must be those of the annotations that it is scored against."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

import cv2
import numpy as np

from detector.cli.batch.finding import Result
from detector.cli.formats import Record
from detector.datasets.detections import CORNERS, TURNED, Detections, outlines, rounded_records
from detector.errors import AnnotationError, ImageError
from detector.geometry.boxes import centres, sizes
from detector.geometry.rotated import angles, corners, min_area_box
from detector.io.annotations import coco
from detector.io.annotations.entries import Entry, Listing, Mark
from detector.io.annotations.locating import folded, path_parts
from detector.io.annotations.placing import place
from detector.io.images.files import read_header
from detector.model.model import Model
from detector.wording import first_few

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class CocoIds:
    images: dict[Path, Entry]
    categories: dict[str, int]

    def results(self, results: Iterable[Result]) -> Iterator[Record]:
        for result in results:
            entry = self.images[Path(result.name)]
            for record in rounded_records(_at_stated_size(result.found, entry, result.name)):
                x1, y1, x2, y2 = (record[key] for key in CORNERS)
                yield {
                    "image_id": entry.image_id,
                    "category_id": self.categories[record["label"]],
                    "bbox": [x1, y1, round(x2 - x1, 6), round(y2 - y1, 6)],
                    "score": record["score"],
                    "file_name": result.name,
                } | {key: record[key] for key in TURNED if key in record}


def _at_stated_size(found: Detections, entry: Entry, name: str) -> Detections:
    """Undo the scaling and turning that the entry's own boxes would get."""
    if not (entry.stated_size and len(found)):
        return found
    width, height = entry.stated_size
    stated = Mark.of_polygon([0, 0, width, 0, 0, height], None, name)
    try:
        [placed], _ = place(replace(entry, marks=[stated]), read_header(name), name)
    except ImageError as error:
        log.warning("%s Its results are in its own pixels.", error)
        return found
    start, end = (np.array(each.outline, np.float32) for each in (placed, stated))
    if np.array_equal(start, end):
        return found
    matrix = cv2.getAffineTransform(start, end)

    def moved(points: np.ndarray) -> np.ndarray:
        return points @ matrix[:, :2].T + matrix[:, 2]

    boxes = np.sort(moved(found.boxes.reshape(-1, 2, 2)), axis=1).reshape(-1, 4)
    if found.turned_boxes is None:
        return replace(found, boxes=boxes)
    turned = np.array([min_area_box(each) for each in moved(corners(outlines(found)))])
    rows = np.column_stack([centres(turned), sizes(turned), angles(turned)])
    return replace(found, boxes=boxes, turned_boxes=rows)


def find_ids(paths: Sequence[Path], model: Model, annotations: Path | None) -> CocoIds:
    """From `annotations`, or the one COCO file beside the images, or else by counting."""
    if annotations:
        listing = coco.read_file(annotations)
        images = _entries(paths, listing)
        if unlisted := [path for path in paths if path not in images]:
            raise AnnotationError(
                f"{annotations} has no id, or several, for {first_few(unlisted)}. "
                "Give it as the INPUT, to detect in just its images."
            )
    elif len(beside := list(_listings_beside(paths))) == 1:
        [(file, listing, images)] = beside
        log.info("Using the ids of %s.", file)
    else:
        log.info("Numbering the images from 1. For the ids of a COCO file, give --annotations.")
        numbered = {path: Entry([], [], image_id=n) for n, path in enumerate(paths, 1)}
        return CocoIds(numbered, _completed(model.category_ids, model.labels))
    ids, used = listing.category_ids, {m.label for each in listing.entries for m in each.marks}
    used_ids = [number for label, number in ids.items() if label in used]
    if len(model.labels) == len(used_ids) == 1:  # the one object, perhaps by another name
        ids = {model.labels[0]: used_ids[0]} | ids
    if unknown := [label for label in model.labels if label not in ids]:
        log.warning("The annotations have no category %s; it gets a new id.", first_few(unknown))
    return CocoIds(images, _completed(ids, model.labels))


def _listings_beside(paths: Sequence[Path]) -> Iterator[tuple[Path, Listing, dict[Path, Entry]]]:
    """The COCO files that list every image: in their folder, or named after it."""
    folders = {path.absolute().parent for path in paths}
    files = {file for folder in folders for file in folder.glob("*.json")}
    files |= {folder.parent / f"{folder.name}.json" for folder in folders}
    for file in filter(Path.is_file, files):
        with suppress(AnnotationError):
            listing = coco.read_file(file)
            if len(images := _entries(paths, listing)) == len(paths):
                yield file, listing, images


def _entries(paths: Sequence[Path], listing: Listing) -> dict[Path, Entry]:
    """Each image takes the entry that shares the longest end of its path, if only one id does."""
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
    """Longest first."""
    parts = tuple(map(folded, path_parts(name)))
    return [parts[start:] for start in range(len(parts))]


def _completed(ids: dict[str, int], labels: Sequence[str]) -> dict[str, int]:
    unused = count(max(ids.values(), default=0) + 1)
    return {label: ids[label] if label in ids else next(unused) for label in labels}
