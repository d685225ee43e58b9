"""What the writers share: the objects of a data set, and copies of its images."""

import os
import re
import shutil
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
from PIL import Image

from detector.datasets.sample import Dataset, Sample
from detector.export.staging import check_unused, staged_folder
from detector.io.images.files import write_image
from detector.io.outputs import with_ending
from detector.runtime.files import write_atomically

Splits = Mapping[str, Dataset]  # a set without splits has one, whose name is empty

# The image formats that Ultralytics and supervision both read, and their extensions.
_JPEG, _TIFF = (".jpg", ".jpeg"), (".tif", ".tiff")
_PORTABLE = {"JPEG": _JPEG, "MPO": _JPEG, "TIFF": _TIFF}
_PORTABLE |= {name: (f".{name.lower()}",) * 2 for name in ("PNG", "BMP", "WEBP")}


def list_samples(splits: Splits) -> list[Sample]:
    return [sample for dataset in splits.values() for sample in dataset.samples]


def list_labels(splits: Splits) -> list[str]:
    return list(dict.fromkeys(label for dataset in splits.values() for label in dataset.labels))


def list_objects(
    sample: Sample, every_label: Sequence[str]
) -> Iterator[tuple[str, np.ndarray, np.ndarray, bool]]:
    """Yield each object's label, its upright and its rotated box, and whether it is ignored.

    A region that is ignored for all labels is repeated for each of `every_label`.
    """
    for label, box, rotated in zip(sample.labels, sample.boxes, sample.outlines, strict=True):
        yield label, box, rotated, False
    for name, box in zip(sample.ignored_labels, sample.ignored, strict=True):
        for label in [name] if name else every_label or ["object"]:
            yield label, box, np.append(box, 0), True


@contextmanager
def relative_images(
    splits: Splits, file: Path, copy: bool
) -> Iterator[list[tuple[str, Sample, str]]]:
    """Give each image's split, its sample, and its path from the folder of `file`.

    With `copy`, the paths lead to copies beside `file`, which appear when the block ends.
    """
    if not copy:
        base, rows = file.parent.resolve(), []
        for split, dataset in splits.items():
            for sample in dataset.samples:
                image = Path(sample.name).parent.resolve() / Path(sample.name).name
                rows.append((split, sample, Path(os.path.relpath(image, base)).as_posix()))
        yield rows
        return
    check_unused(folder := file.with_name(f"{file.stem}_images"))
    with staged_folder(folder) as stage:
        yield [
            (split, sample, (folder.name / image.relative_to(stage)).as_posix())
            for split, dataset in splits.items()
            for sample, image in copy_images(dataset.samples, stage / folder_name(split))
        ]


def copy_images(samples: Sequence[Sample], folder: Path) -> Iterator[tuple[Sample, Path]]:
    """Copy each image under a stem of its own, as PNG if other tools cannot read its format.

    Subfolders become part of the name, since other tools skip them or take them for splits.
    """
    images = [Path(os.path.abspath(sample.name)) for sample in samples]  # noqa: PTH100
    top = os.path.commonpath([image.parent for image in images])
    uses = Counter(["classes"])
    folder.mkdir(parents=True, exist_ok=True)
    for sample, image in zip(samples, images, strict=True):
        stem = "_".join(image.relative_to(top).with_suffix("").parts)
        uses[stem.casefold()] += 1
        while uses[stem.casefold()] > 1:
            stem += f".{uses[stem.casefold()]}"
            uses[stem.casefold()] += 1
        if suffix := _portable_suffix(image):
            shutil.copyfile(sample.name, copy := with_ending(folder / stem, suffix))
        else:
            write_image(copy := with_ending(folder / stem, ".png"), sample.pixels(colour=True))
        yield sample, copy


def _portable_suffix(image: Path) -> str | None:
    suffixes = _TIFF if image.suffix.lower() in _TIFF else None  # Pillow opens only some TIFFs
    with suppress(OSError), Image.open(image) as opened:
        suffixes = _PORTABLE.get(opened.format or "")
    return suffixes and (image.suffix if image.suffix.lower() in suffixes else suffixes[0])


def folder_name(split: str) -> str:
    return re.sub(r"\W", "_", split.lower())


def save(path: Path, content: bytes) -> None:
    with write_atomically(path) as stream:
        stream.write(content)
