"""Images without annotations, as samples."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from detector.datasets.sample import Dataset, Sample
from detector.datasets.skipping import report_skipped
from detector.errors import ImageError
from detector.io.folders import find_images
from detector.io.images.files import ImageSource, image_size, read_array, read_image


def read_folder(source: ImageSource | Iterable[ImageSource], strict: bool = False) -> Dataset:
    """Read samples without boxes, from a folder or from paths, arrays and Pillow images."""
    samples, skipped = [], {}
    for name, image in _name_images(source):
        try:
            kept = image if isinstance(image, Path) else read_array(image)
            if isinstance(kept, np.ndarray) and kept.dtype == np.uint8:  # others await their range
                kept = read_image(kept, colour=True)
            samples.append(Sample(kept, name, image_size(kept)))
        except ImageError as error:
            skipped[name] = str(error) if isinstance(image, Path) else f"{name}: {error}"
    if not samples and not skipped:
        raise ImageError("The list of images is empty. Give at least one.")
    report_skipped(list(skipped.values()), len(samples), strict)
    return Dataset(tuple(samples), skipped=tuple(skipped))


def _name_images(source: ImageSource | Iterable[ImageSource]) -> Iterator[tuple[str, ImageSource]]:
    if isinstance(source, np.ndarray) and source.dtype != object:
        # (n, h, w) is a stack of grey images, unless w could be a number of channels.
        is_stack = source.ndim > 3 or (source.ndim == 3 and source.shape[2] > 4)
        source = list(source) if is_stack or source.dtype.kind == "U" else [source]
    elif isinstance(source, str | bytes) or not isinstance(source, Iterable):
        source = [source]
    for index, item in enumerate(source):
        if isinstance(item, str | os.PathLike):
            yield from ((str(path), path) for path in find_images(item))
        else:
            yield f"image {index}", item
