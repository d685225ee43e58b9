"""YOLO: copies of the images, a label file for each, and data.yaml."""

import logging
from collections.abc import Mapping, Sequence
from itertools import compress
from pathlib import Path

import numpy as np
import yaml

from detector.datasets.near_copies import group_near_copies
from detector.datasets.sample import Sample
from detector.export.files import Splits, copy_images, folder_name, list_labels, list_samples, save
from detector.export.staging import staged_folder
from detector.geometry.boxes import centres, is_rotated, sizes
from detector.geometry.rotated import corners, enclosing_boxes
from detector.io.annotations.splits import is_held_out, training_splits, usual_name
from detector.wording import counted

log = logging.getLogger(__name__)

_ONE_IN = 5  # of the images becomes the validation split of a set that has none


def write(splits: Splits, folder: Path, rotated: bool = False) -> None:
    own, labels = next(iter(splits.values())).category_ids, list_labels(splits)
    if set(labels) <= set(own) and list(own.values()) == list(range(len(own))):
        labels = list(own)  # so that the numbers stay
    rotated = rotated or _has_rotated_boxes(list_samples(splits))
    parts = _with_validation(splits)
    with staged_folder(folder) as stage:
        for name, samples in parts.items():
            for sample, image in copy_images(samples, stage / "images" / name):
                boxes = sample.outlines if rotated else sample.boxes.clip(0, sample.size * 2)
                rows = as_rows(sample.size, boxes, [labels.index(n) for n in sample.labels])
                save(stage / "labels" / name / f"{image.stem}.txt", rows)
        save(stage / "data.yaml", as_yaml(labels, {name: f"images/{name}" for name in parts}))
    if lost := sum(len(sample.ignored) for sample in list_samples(splits)):
        log.warning("YOLO has no ignored regions, so %s became background.", counted(lost, "box"))


def _has_rotated_boxes(samples: Sequence[Sample]) -> bool:
    """Tell whether there are angles, and YOLO-OBB's corners give the upright boxes too."""
    if not (angled := [sample for sample in samples if sample.rotated is not None]):
        return False
    if all(np.allclose(enclosing_boxes(each.outlines), each.boxes, 0, atol=1) for each in angled):
        log.warning("The set has rotated boxes, so it is written as YOLO-OBB.")
        return True
    log.warning("Polygons are written as upright boxes. For rotated ones, give `--to yolo-obb`.")
    return False


def _with_validation(splits: Splits) -> dict[str, Sequence[Sample]]:
    """Return the samples of each folder. YOLO cannot train without a validation split."""
    parts: dict[str, Sequence[Sample]] = {}
    for split, dataset in splits.items():
        name = folder_name(split) if len(splits) > 1 or is_held_out(split) else "train"
        parts[name] = [*parts.get(name, ()), *dataset.samples]
    if any(map(is_held_out, parts)):
        return parts
    name = training_splits(parts)[0]
    if not (wanted := len(samples := parts[name]) // _ONE_IN):
        log.warning("There are too few images to hold any out. YOLO needs `val:` in data.yaml.")
        return parts
    groups = group_near_copies(samples, largest=wanted)
    shuffled = np.random.default_rng(0).permutation(np.unique(groups))
    totals = np.cumsum(np.bincount(groups)[shuffled])
    is_val = np.isin(groups, shuffled[: np.searchsorted(totals, wanted) + 1])
    log.warning("The set has no validation split, so `val` takes %d of its images.", is_val.sum())
    return parts | {name: list(compress(samples, ~is_val)), "val": list(compress(samples, is_val))}


def as_rows(size: tuple[int, int], boxes: np.ndarray, numbers: Sequence[int]) -> bytes:
    """Return one image's label file. A rotated box is written as its corners, as in YOLO-OBB."""
    upright = np.stack([centres(boxes), sizes(boxes)], axis=1)
    pairs = corners(boxes) if is_rotated(boxes) else upright
    lines = (
        " ".join([str(index), *(f"{value:.8f}" for value in row.flat)]) + "\n"
        for index, row in zip(numbers, pairs / size, strict=True)
    )
    return "".join(lines).encode()


def as_yaml(labels: Sequence[str], folders: Mapping[str, str]) -> bytes:
    """Return data.yaml. YOLO demands the keys `train` and `val`, even if they are empty."""
    training = [folders[name] for name in training_splits(folders)]
    settings: dict[str, object] = {"train": training[0] if len(training) == 1 else training or None}
    for name, folder in folders.items():
        if folder not in training:
            settings[name if usual_name(name) in settings else usual_name(name)] = folder
    settings.setdefault("val", settings.get("test"))
    settings["names"] = [str(label) for label in labels]
    return yaml.safe_dump(settings, allow_unicode=True, encoding="utf-8", sort_keys=False)
