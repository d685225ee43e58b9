"""What the writers share: a set's objects, and the places of its images."""

import os
import re
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from detector.datasets.sample import Dataset, Sample
from detector.export.staging import check_unused
from detector.io.annotations.archives import is_temporary
from detector.io.outputs import output_paths
from detector.runtime.files import write_atomically

Splits = Mapping[str, Dataset]  # a set without splits has one, whose name is empty


def samples_of(splits: Splits) -> list[Sample]:
    return [sample for dataset in splits.values() for sample in dataset.samples]


def labels_of(splits: Splits) -> list[str]:
    return list(dict.fromkeys(label for dataset in splits.values() for label in dataset.labels))


def objects_of(sample: Sample) -> Iterator[tuple[str | None, np.ndarray, np.ndarray, bool]]:
    """Each one's label, its upright and its turned box, and whether it is ignored."""
    for label, box, turned in zip(sample.labels, sample.boxes, sample.outlines, strict=True):
        yield label, box, turned, False
    for name, box in zip(sample.ignored_labels, sample.ignored, strict=True):
        yield name, box, np.append(box, 0), True


def images_from(splits: Splits, file: Path) -> Iterator[tuple[str, Sample, str]]:
    """Each image's split, its sample, and its path from the folder of `file`.

    The images of an archive are copied next to `file`, since they would not last.
    """
    for split, dataset in splits.items():
        pairs = [(sample, Path(sample.name)) for sample in dataset.samples]
        if any(is_temporary(image) for _, image in pairs):
            folder = file.with_name(f"{file.stem}_images") / folder_name(split)
            check_unused(folder)
            pairs = list(copy_images(dataset, folder))
        for sample, image in pairs:
            name = os.path.relpath(image.parent.resolve() / image.name, file.parent.resolve())
            yield split, sample, Path(name).as_posix()


def copy_images(dataset: Dataset, folder: Path) -> Iterator[tuple[Sample, Path]]:
    """Each under a stem of its own, which its annotation file can share."""
    images = [Path(sample.name) for sample in dataset.samples]
    stems = output_paths(images, folder, ".txt", reserved=["classes.txt"])
    for sample, image in zip(dataset.samples, images, strict=True):
        copy = stems[image].with_suffix(image.suffix)
        with write_atomically(copy) as stream, image.open("rb") as source:
            shutil.copyfileobj(source, stream)
        yield sample, copy


def folder_name(split: str) -> str:
    return re.sub(r"\W", "_", split.lower())


def save(path: Path, content: bytes) -> None:
    with write_atomically(path) as stream:
        stream.write(content)
