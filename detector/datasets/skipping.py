"""Images that cannot be used are named, counted and left out; with `strict` they stop the run."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from detector.datasets.sample import Dataset, Sample
from detector.errors import ImageError
from detector.io.images.depth import PixelRange
from detector.io.images.files import check_decodes
from detector.runtime.progress import track
from detector.runtime.threads import map_in_order
from detector.wording import counted, first_few

log = logging.getLogger(__name__)


def report_skipped(reasons: Sequence[str], kept: int, strict: bool, remedy: str = "") -> None:
    """Warn of skipped images, a sentence for each. Raises if `strict`, or if none is kept."""
    if not reasons:
        return
    images = counted(len(reasons), "image")
    listing = "\n  " + first_few(reasons, separator="\n  ") + (remedy and f"\n{remedy}")
    if not kept:
        raise ImageError(f"No image can be used, of {len(reasons)}:{listing}")
    if strict:
        raise ImageError(f"{images} cannot be used, and `--strict` forbids skipping:{listing}")
    log.warning("Skipped %s of %d:%s", images, kept + len(reasons), listing)


def readable(
    dataset: Dataset, strict: bool = False, pixel_range: PixelRange | None = None
) -> Dataset:
    """Return the dataset without the files that fail to decode, so that later steps meet none."""
    faults = track(
        map_in_order(_find_fault, dataset.samples), "Checking images", len(dataset.samples)
    )
    verdicts = list(zip(faults, dataset.samples, strict=True))
    kept = tuple(
        replace(_make_absolute(sample), pixel_range=pixel_range)
        for fault, sample in verdicts
        if fault is None
    )
    report_skipped([fault for fault, _ in verdicts if fault], len(kept), strict)
    remaining = {label for sample in kept for label in sample.labels}
    return replace(
        dataset,
        samples=kept,
        labels=tuple(label for label in dataset.labels if label in remaining),
        skipped=dataset.skipped + tuple(sample.name for fault, sample in verdicts if fault),
    )


def _make_absolute(sample: Sample) -> Sample:
    """Make its path absolute, since a cluster's workers have working directories of their own."""
    image = sample.image
    return replace(sample, image=image.absolute()) if isinstance(image, Path) else sample


def _find_fault(sample: Sample) -> str | None:
    try:
        if isinstance(sample.image, Path):
            check_decodes(sample.image)
    except ImageError as error:
        return str(error)
    return None
