"""Making a data set from a reader's listing: finding the images, and checking the boxes."""

import logging
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from detector.datasets.sample import Dataset, Sample
from detector.datasets.skipping import report_skipped
from detector.errors import AnnotationError, ImageError
from detector.geometry.boxes import as_boxes
from detector.geometry.rotated import min_area_box
from detector.io.annotations.entries import NO_LABEL_FILE, Entry, Listing, Note
from detector.io.annotations.locating import Locator, fold_name, is_named
from detector.io.annotations.placing import place
from detector.io.images.files import read_header
from detector.io.stamps import hash_file
from detector.wording import counted, first_few

log = logging.getLogger(__name__)

_THINNEST = 0.01  # pixels: rounding gives a polygon on one line about this much

Notes = defaultdict[Note, list[str]]  # the places that each warning concerns


def assemble(listing: Listing, images: Path | None, strict: bool) -> Dataset:
    notes: Notes = defaultdict(list)
    for note, place_of_note in listing.notes:
        notes[note].append(place_of_note)
    locator = Locator(images, listing.split)
    located, skipped = _locate(listing.entries, locator)
    for path in _find_negatives(listing.background, located, skipped, images):
        located[path] = []
        notes[NO_LABEL_FILE].append(str(path))
    samples = []
    for path, entries in located.items():
        try:
            samples.append(_make_sample(path, entries, notes))
        except ImageError as error:
            skipped.append((str(path), str(error)))
    remedy = "Give the images' folder with `--images`." if locator.has_missed and not images else ""
    report_skipped([reason for _, reason in skipped], len(samples), strict, remedy)
    for (text, noun), places in notes.items():
        log.warning("%s (%s): %s", text, counted(len(places), noun), first_few(places, "; "))
    used = dict.fromkeys(label for sample in samples for label in sample.labels)
    if not used and any(shape.ignored for entry in listing.entries for shape in entry.shapes):
        log.warning(
            "Every annotation is marked as a crowd, as difficult or to be ignored, so there are "
            "no objects. If they are objects, clear that flag."
        )
    labels = tuple(label for label in listing.category_ids | used if label in used)
    spellings = Counter(map(_simplify, labels))
    if alike := [label for label in labels if spellings[_simplify(label)] > 1]:
        log.warning("These labels look alike, but are kept apart: %s", first_few(alike))
    return Dataset(tuple(samples), labels, listing.category_ids, tuple(name for name, _ in skipped))


def _simplify(label: str) -> str:
    """Drop what slips in while typing: letter case and width, separators, a full stop."""
    return re.sub(r"[ _-]|\.$", "", unicodedata.normalize("NFKC", label).casefold())


def _locate(
    entries: list[Entry], locator: Locator
) -> tuple[dict[Path, list[Entry]], list[tuple[str, str]]]:
    """Return the entries of each image file, and the names of the others with the reason."""
    located = defaultdict(list)
    skipped = []
    for entry in entries:
        try:
            if entry.fault:
                raise ImageError(entry.fault)
            path = locator.find(entry)
            if entry.sha256 and entry.sha256 != hash_file(path):
                raise ImageError(
                    f"{path} is not the photograph that was marked. "
                    "Open its folder with `detector teach`, which matches the marks again."
                )
            located[path].append(entry)
        except ImageError as error:
            skipped.append((entry.names[0], str(error)))
    for path, claims in located.items():
        if len({entry.names[0] for entry in claims}) > 1:  # a guess may have led to another's file
            located[path] = [entry for entry in claims if is_named(path, entry.names[0])]
            folders = dict.fromkeys(entry.file.parent for entry in claims if entry.file)
            if len(folders) > 1 and not located[path]:
                raise AnnotationError(
                    f"{path} has labels in {len(folders)} folders. Give one: {first_few(folders)}."
                )
            guessed = [entry.names[0] for entry in claims if not is_named(path, entry.names[0])]
            reason = f"is missing, and {path} may belong to another annotation."
            skipped += [(name, f"{name} {reason}") for name in guessed]
    return {path: claims for path, claims in located.items() if claims}, skipped


def _find_negatives(
    background: list[Path],
    located: dict[Path, list[Entry]],
    skipped: list[tuple[str, str]],
    images: Path | None,
) -> list[Path]:
    """Return the unlabelled images that belong neither to a skipped entry nor to another split."""
    doubtful = {fold_name(Path(name).name) for name, _ in skipped}
    claimed = {path.resolve() for path in located} if background else set()
    if images:  # it may hold every split, so keep to the folders that this one uses
        folders = {path.parent for path in located}
        background = [path for path in background if path.parent in folders]
    return [
        p for p in background if p.resolve() not in claimed and fold_name(p.stem) not in doubtful
    ]


def _make_sample(path: Path, entries: list[Entry], notes: Notes) -> Sample:
    header = read_header(path)
    width, height = header.size
    placed = [place(entry, header, str(path)) for entry in entries]
    # Keys of label and corners, so that duplicates merge.
    objects: dict[tuple[str, Sequence[float], tuple[float, ...]], None] = {}
    regions: dict[tuple[str | None, Sequence[float]], None] = {}
    rejected = []
    for shapes, remarks in placed:
        for remark in remarks:
            notes[remark, "image"].append(str(path))
        for shape in shapes:
            left, top, right, bottom = box = shape.corners
            rotated = (*box, 0.0) if shape.outline is None else tuple(min_area_box(shape.outline))
            if min(rotated[2] - rotated[0], rotated[3] - rotated[1]) < _THINNEST:
                notes["Left out for having no area", "box"].append(shape.where)
            elif left >= width or top >= height or right <= 0 or bottom <= 0:
                notes["Left out for lying outside the image", "box"].append(shape.where)
            elif shape.is_rejected:
                rejected.append(box)
            elif shape.ignored or shape.fault:
                regions[shape.label or None, box] = None
                if shape.fault:
                    notes[shape.fault, "box"].append(shape.where)
            elif not shape.label:
                notes["No known label, so neither object nor background", "box"].append(shape.where)
                regions[None, box] = None
            elif (shape.label, box, rotated) in objects:
                notes["Merged with an identical box", "box"].append(shape.where)
            else:
                objects[shape.label, box, rotated] = None
    outlines = np.reshape([rotated for _, _, rotated in objects], (-1, 5))
    return Sample(
        image=path,
        name=str(path),
        size=header.size,
        boxes=as_boxes([box for _, box, _ in objects]),
        labels=tuple(label for label, _, _ in objects),
        ignored=as_boxes([box for _, box in regions]),
        ignored_labels=tuple(label for label, _ in regions),
        image_id=entries[0].image_id if entries else None,
        rotated=outlines if outlines[:, 4].round(3).any() else None,
        is_partial=any(entry.is_partial for entry in entries),
        rejected=as_boxes(rejected),
        stated_size=entries[0].stated_size if entries else None,
    )
