"""COCO's results format, whose ids must be those of the annotations that it is scored against."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from detector.cli.batch.finding import Result
from detector.cli.batch.listings import Record, records
from detector.data.annotations import coco
from detector.data.annotations.entries import Listing
from detector.data.annotations.locating import folded, path_parts
from detector.data.wording import first_few
from detector.errors import AnnotationError
from detector.model.model import Model

log = logging.getLogger(__name__)

Id = int | str | None


@dataclass(frozen=True)
class CocoIds:
    images: dict[Path, Id]
    categories: dict[str, int]

    def results(self, results: Iterable[Result]) -> Iterator[Record]:
        for record in records(results, has_frames=False):
            image, label, score, x1, y1, x2, y2, *_ = record.values()
            yield {
                "image_id": self.images[Path(image)],
                "category_id": self.categories[label],
                "bbox": [x1, y1, round(x2 - x1, 6), round(y2 - y1, 6)],
                "score": score,
                "file_name": image,
            } | dict(list(record.items())[7:])


def find_ids(paths: Sequence[Path], model: Model, annotations: Path | None) -> CocoIds:
    """From `annotations`, or the one COCO file beside the images, or else by counting."""
    if annotations:
        listing = coco.read_file(annotations)
        images = _image_ids(paths, listing)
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
        return CocoIds(dict(zip(paths, count(1))), _completed(model.category_ids, model.labels))
    ids, used = listing.category_ids, {m.label for each in listing.entries for m in each.marks}
    used_ids = [number for label, number in ids.items() if label in used]
    if len(model.labels) == len(used_ids) == 1:  # the one object, perhaps by another name
        ids = {model.labels[0]: used_ids[0]} | ids
    if unknown := [label for label in model.labels if label not in ids]:
        log.warning("The annotations have no category %s; it gets a new id.", first_few(unknown))
    return CocoIds(images, _completed(ids, model.labels))


def _listings_beside(paths: Sequence[Path]) -> Iterator[tuple[Path, Listing, dict[Path, Id]]]:
    """The COCO files that list every image: in their folder, or named after it."""
    folders = {path.absolute().parent for path in paths}
    files = {file for folder in folders for file in folder.glob("*.json")}
    files |= {folder.parent / f"{folder.name}.json" for folder in folders}
    for file in filter(Path.is_file, files):
        with suppress(AnnotationError):
            listing = coco.read_file(file)
            if len(images := _image_ids(paths, listing)) == len(paths):
                yield file, listing, images


def _image_ids(paths: Sequence[Path], listing: Listing) -> dict[Path, Id]:
    """Each image takes the id of the entry that shares the longest end of its path, if only one."""
    by_ending: dict[tuple[str, ...], set[Id]] = defaultdict(set)
    whole: dict[tuple[str, ...], set[Id]] = defaultdict(set)
    for entry in listing.entries:
        endings = _endings(entry.names[0])
        for ending in endings:
            by_ending[ending].add(entry.image_id)
        whole[endings[0] if endings else ()].add(entry.image_id)
    ids = {}
    for path in paths:
        shared = next((end for end in _endings(str(path.absolute())) if end in by_ending), None)
        if shared and len(options := whole.get(shared) or by_ending[shared]) == 1:
            [ids[path]] = options
    return ids


def _endings(name: str) -> list[tuple[str, ...]]:
    """Longest first."""
    parts = tuple(map(folded, path_parts(name)))
    return [parts[start:] for start in range(len(parts))]


def _completed(ids: dict[str, int], labels: Sequence[str]) -> dict[str, int]:
    unused = count(max(ids.values(), default=0) + 1)
    return {label: ids[label] if label in ids else next(unused) for label in labels}
