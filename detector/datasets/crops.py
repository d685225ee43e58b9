"""Folders of positive crops and of negatives, as samples with boxes."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from detector.datasets.fingerprints import warn_of_overlap
from detector.datasets.folders import read_folder
from detector.datasets.sample import Sample
from detector.datasets.skipping import readable
from detector.errors import SettingsError
from detector.geometry.boxes import as_boxes
from detector.io.images.depth import PixelRange
from detector.io.images.files import ImageSource

BACKGROUND = ""  # the label of a negative crop's box
_ABOUT = 1.3  # sizes and shapes within this ratio are about the same

Images = ImageSource | Iterable[ImageSource]


@dataclass(frozen=True, eq=False)
class Crops:
    positives: tuple[Sample, ...]  # each with one box: the crop less its margin
    negatives: tuple[Sample, ...]  # about the size of a positive: one window each, with its box
    scenes: tuple[Sample, ...]  # larger negatives, to be scanned
    skipped: tuple[str, ...]


def read_crops(
    positives: Images,
    negatives: Images,
    margin: tuple[float, float],
    label: str = "object",
    *,
    strict: bool = False,
    pixel_range: PixelRange | None = None,
) -> Crops:
    """Read both sets, leaving out and naming what cannot be decoded."""
    found = [read_folder(source, strict) for source in (positives, negatives)]
    objects, background = (readable(dataset, strict, pixel_range) for dataset in found)
    warn_of_overlap(background, objects, "the positive and the negative set")
    sizes = np.array([sample.size for sample in objects.samples])
    for sample in objects.samples:
        if sample.size[0] - 2 * margin[0] < 1 or sample.size[1] - 2 * margin[1] < 1:
            raise SettingsError(
                f"A margin of {margin[0]:g},{margin[1]:g} leaves nothing of {sample.name} "
                f"({sample.size[0]}×{sample.size[1]}). The margin is the background on each side."
            )
    is_window = _are_crop_sized(np.array([sample.size for sample in background.samples]), sizes)
    inset = np.array(margin) / np.median(sizes, axis=0)
    kinds = list(zip(background.samples, is_window, strict=True))
    return Crops(
        tuple(_add_box(sample, np.array(margin), label) for sample in objects.samples),
        tuple(
            _add_box(sample, inset * sample.size, BACKGROUND) for sample, small in kinds if small
        ),
        tuple(sample for sample, small in kinds if not small),
        objects.skipped + background.skipped,
    )


def _are_crop_sized(sizes: np.ndarray, positives: np.ndarray) -> np.ndarray:
    """Tell for each image whether it has about the size and shape of the positives."""
    largest, usual = np.percentile(positives, [95, 50], axis=0)
    narrowest, widest = np.percentile(positives[:, 0] / positives[:, 1], [5, 95])
    shapes = sizes[:, 0] / sizes[:, 1]
    alike = (shapes >= narrowest / _ABOUT) & (shapes <= widest * _ABOUT)
    return (sizes <= usual * _ABOUT).all(axis=1) | (alike & (sizes <= largest * _ABOUT).all(axis=1))


def _add_box(sample: Sample, margin: np.ndarray, label: str) -> Sample:
    return replace(sample, boxes=as_boxes([*margin, *(sample.size - margin)]), labels=(label,))
