"""Annotations in the usual formats. Each reader only parses; `assembly` does what they share."""

import os
from pathlib import Path

from detector.data.annotations.assembly import assemble
from detector.data.annotations.export import AnnotationWriter
from detector.data.annotations.recognising import read_listing
from detector.data.annotations.splits import Purpose, Split
from detector.data.sample import Dataset
from detector.errors import AnnotationError

__all__ = ["AnnotationWriter", "read_annotations"]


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
    if not os.path.lexists(path):
        raise AnnotationError(f"There is no file or folder {path}. Check the path.")
    if folder and not folder.is_dir():
        raise AnnotationError(f"There is no folder of images {folder}. Check the path.")
    listing = read_listing(path, Split(split, purpose), folder)
    if not listing.entries:
        raise AnnotationError(f"{path} lists no images.")
    return assemble(listing, folder, strict)
