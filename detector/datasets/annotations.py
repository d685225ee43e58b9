"""Annotations in the usual formats. Each reader only parses; `assembly` does what they share."""

import logging
import os
from pathlib import Path

from detector.datasets.assembly import assemble
from detector.datasets.sample import Dataset
from detector.errors import AnnotationError, DetectorError
from detector.io.annotations.entries import Listing
from detector.io.annotations.recognising import find_splits
from detector.io.annotations.splits import Parts, Purpose, list_splits, read_part, read_split

log = logging.getLogger(__name__)


def read_annotations(
    path: str | os.PathLike[str],
    *,
    images: str | os.PathLike[str] | None = None,
    split: str | None = None,
    purpose: Purpose = "train",
    strict: bool = False,
) -> Dataset:
    """Read annotations in whichever format `path` holds.

    `images` is the folder of images, if they are not in a usual place. `split` names a part of
    the set; without it, `purpose` picks one. An image that cannot be used is skipped with a
    warning or, if `strict`, stops the reading.
    """
    path, folder = Path(path), None if images is None else Path(images)
    listing = read_split(_find_readers(path, folder, split), split, purpose, path)
    return _assemble(listing, path, folder, strict)


def read_splits(
    path: Path, images: Path | None, split: str | None
) -> tuple[str, dict[str, Dataset]]:
    """Return the format's name, and every split or the named one. Warns of any that is unusable."""
    parts, formats, datasets, faults = _find_readers(path, images, split), [], {}, {}
    for name in [split] if split else list_splits(parts):
        try:
            listing = read_split(parts, split, "train", path) if split else read_part(parts, name)
            datasets[name] = _assemble(listing, path, images, strict=False)
            formats.append(listing.name)
        except DetectorError as error:
            faults[name] = error
    if not datasets:
        raise next(iter(faults.values()))
    for name, fault in faults.items():
        log.warning("The split %s cannot be used: %s", name, fault)
    return ", ".join(dict.fromkeys(formats)), datasets


def _find_readers(path: Path, images: Path | None, split: str | None) -> Parts:
    if not os.path.lexists(path):
        raise AnnotationError(f"There is no file or folder {path}. Check the path.")
    if images and not images.is_dir():
        raise AnnotationError(f"There is no folder of images {images}. Check the path.")
    return find_splits(path, images, split)


def _assemble(listing: Listing, path: Path, images: Path | None, strict: bool) -> Dataset:
    if not (listing.entries or listing.background):
        raise AnnotationError(f"{path} lists no images.")
    return assemble(listing, images, strict)
