"""YOLO: copies of the images, a label file for each, and data.yaml."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import yaml

from detector.export.files import Splits, copy_images, folder_name, labels_of, samples_of, save
from detector.geometry.boxes import centres, is_rotated, sizes
from detector.geometry.rotated import corners
from detector.io.annotations.splits import usual_name
from detector.wording import counted

log = logging.getLogger(__name__)


def write(splits: Splits, folder: Path) -> None:
    own, labels = next(iter(splits.values())).category_ids, labels_of(splits)
    if set(labels) <= set(own) and list(own.values()) == list(range(len(own))):
        labels = list(own)  # so that the numbers stay
    if are_turned := any(sample.turned is not None for sample in samples_of(splits)):
        log.warning("The set has angles or polygons, so it is written as YOLO-OBB.")
    places = {}
    for split, dataset in splits.items():
        name = folder_name(split) if len(splits) > 1 else "train"
        places[name] = f"images/{name}"
        for sample, copy in copy_images(dataset, folder / places[name]):
            file = folder / "labels" / copy.relative_to(folder / "images").with_suffix(".txt")
            boxes = sample.outlines if are_turned else sample.boxes.clip(0, sample.size * 2)
            save(file, as_rows(sample.size, boxes, [labels.index(n) for n in sample.labels]))
    save(folder / "data.yaml", as_yaml(labels, places))
    if lost := sum(len(sample.ignored) for sample in samples_of(splits)):
        log.warning("YOLO has no ignored regions, so %s became background.", counted(lost, "box"))


def as_rows(size: tuple[int, int], boxes: np.ndarray, numbers: Sequence[int]) -> bytes:
    """One image's label file. Turned boxes are written as their four corners, as in YOLO-OBB."""
    pairs = (
        corners(boxes) if is_rotated(boxes) else np.stack([centres(boxes), sizes(boxes)], axis=1)
    )
    lines = (
        " ".join([str(index), *(f"{value:.8f}" for value in row.flat)]) + "\n"
        for index, row in zip(numbers, pairs / size, strict=True)
    )
    return "".join(lines).encode()


def as_yaml(labels: Sequence[str], folders: Mapping[str, str]) -> bytes:
    """From the folder of each split. YOLO demands `val`, so the test or training set stands in."""
    splits: dict[str, str] = {}
    for name, folder in folders.items():
        splits[name if usual_name(name) in splits else usual_name(name)] = folder
    splits.setdefault("val", splits.get("test") or next(iter(splits.values())))
    settings = splits | {"nc": len(labels), "names": [str(label) for label in labels]}
    return yaml.safe_dump(settings, allow_unicode=True, encoding="utf-8", sort_keys=False)
