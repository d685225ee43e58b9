"""Hashes of images, which show that two sets have one in common."""

import hashlib
import logging
from pathlib import Path

from detector.datasets.sample import Dataset, Sample
from detector.errors import ImageError
from detector.wording import counted, first_few

log = logging.getLogger(__name__)


def fingerprint(sample: Sample) -> int:
    """Hash the file's bytes or the array's pixels, to a number that fits int64 and uint64."""
    if isinstance(sample.image, Path):
        try:
            with sample.image.open("rb") as stream:
                digest = hashlib.file_digest(stream, "sha256")
        except OSError as error:
            raise ImageError(f"Cannot read {sample.image}: {error.strerror}.") from error
    else:
        pixels = sample.pixels(colour=True)
        digest = hashlib.sha256(str(pixels.shape).encode())
        digest.update(pixels.data)
    return int.from_bytes(digest.digest()[:8]) >> 1


def warn_of_overlap(dataset: Dataset, others: Dataset, both: str) -> list[str]:
    """Warn of the images that are also in another set, and return their names.

    `both` ends the warning "3 images in both...", as in "the positive and the negative set".
    """
    known = set(map(fingerprint, others.samples))
    shared = [sample.name for sample in dataset.samples if known and fingerprint(sample) in known]
    if shared:
        log.warning("%s in both %s: %s", counted(len(shared), "image"), both, first_few(shared))
    return shared
