"""From the user's crops or annotations to a training set, saying what is left out."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from detector.config import Settings
from detector.datasets.annotated import Boxes, ImagesOfBoxes, read_annotated
from detector.datasets.collages import make_collages
from detector.datasets.crops import Images, read_crops
from detector.datasets.fingerprints import warn_of_overlap
from detector.datasets.folders import read_folder
from detector.datasets.sample import Sample
from detector.datasets.skipping import readable
from detector.errors import AnnotationError, SettingsError
from detector.training.dataset import MAX_LABELS, TrainingSet, split_into_folds
from detector.wording import counted, first_few

log = logging.getLogger(__name__)

FEWEST_BOXES = 5  # beside commoner labels, one with fewer is probably a slip


def read_crop_set(
    positives: Images,
    negatives: Images,
    labels: Sequence[str],
    settings: Settings,
    strict: bool,
) -> TrainingSet:
    """Read crops of one label, and negatives. For a network, paste them into scenes."""
    if len(labels) > 1:
        raise SettingsError("Crops train one label. For several, train from boxes.")
    label = labels[0] if labels and labels[0] else "object"
    crops = read_crops(
        positives,
        negatives,
        settings.margin,
        label,
        strict=strict,
        pixel_range=settings.pixel_range,
    )
    log.info(
        "Training on %s, %s and %s.",
        counted(len(crops.positives), "positive crop"),
        counted(len(crops.negatives), "negative crop"),
        counted(len(crops.scenes), "negative scene"),
    )
    seen = crops.positives + crops.negatives
    if not settings.is_deep:
        return TrainingSet([label], split_into_folds(crops.scenes, seen, settings.seed), True)
    samples = make_collages(crops, settings.seed)
    samples += crops.scenes[:: len(crops.scenes) // len(samples) + 1]
    sources = split_into_folds(samples, [], settings.seed)
    return TrainingSet([label], sources, pasted=seen + crops.scenes)


def read_box_set(
    annotations: Boxes,
    images: ImagesOfBoxes | None,
    split: str | None,
    negatives: Images | None,
    labels: Sequence[str],
    settings: Settings,
    strict: bool,
) -> TrainingSet:
    """Read annotated images and any negatives, and choose the labels to learn."""
    if any(settings.margin):
        log.warning("The margin describes crops, so it has no effect on training from boxes.")
    dataset = read_annotated(annotations, images, split, "train", strict, *labels[:1])
    dataset = readable(dataset, strict, settings.pixel_range)
    samples = [replace(s, is_partial=s.is_partial or settings.partial) for s in dataset.samples]
    if negatives is not None:
        background = readable(read_folder(negatives, strict), strict, settings.pixel_range)
        marked = replace(dataset, samples=tuple(s for s in samples if len(s.boxes)))
        shared = set(warn_of_overlap(background, marked, "the annotated and the negative set"))
        samples += [sample for sample in background.samples if sample.name not in shared]

    counts = Counter(label for sample in samples for label in sample.labels)
    if not counts:
        raise AnnotationError("The annotations have no boxes. Mark at least one object.")
    wanted = list(
        dict.fromkeys([_find_label(label, dataset.labels) for label in labels] or dataset.labels)
    )
    has_common = not labels and max(counts.values()) >= FEWEST_BOXES
    rare = [label for label in wanted if has_common and counts[label] < FEWEST_BOXES]
    kept = [label for label in wanted if label not in rare]
    if len(kept) > MAX_LABELS:
        raise AnnotationError(
            f"There are {len(kept)} labels; the limit is {MAX_LABELS}. Use --label."
        )
    if rare:
        log.warning(
            "Left out for having fewer than %d boxes: %s. Name a label with --label to learn it.",
            *(FEWEST_BOXES, first_few([f"{label} ({counts[label]})" for label in rare])),
        )
        samples = [_ignore_labels(sample, set(rare)) for sample in samples]
    log.info(
        "Training on %s in %s.",
        counted(sum(counts[label] for label in kept), "box"),
        counted(len(samples), "image"),
    )
    ids = {label: number for label, number in dataset.category_ids.items() if label in kept}
    return TrainingSet(kept, split_into_folds(samples, [], settings.seed), category_ids=ids)


def _find_label(label: str, labels: Sequence[str]) -> str:
    """Return the label as the annotations spell it."""
    alike = [each for each in labels if each.casefold() == label.strip().casefold()]
    if label not in labels and len(alike) != 1:
        raise AnnotationError(
            f"No box is labelled {label!r}. The labels: {', '.join(labels[:50])}."
        )
    return label if label in labels else alike[0]


def _ignore_labels(sample: Sample, labels: set[str]) -> Sample:
    """Turn these labels' boxes into ignored regions: a rare label may be a misspelt one."""
    out = np.array([label in labels for label in sample.labels], bool)
    return replace(
        sample,
        boxes=sample.boxes[~out],
        labels=tuple(label for label in sample.labels if label not in labels),
        ignored=np.concatenate([sample.ignored, sample.boxes[out]]),
        ignored_labels=sample.ignored_labels + (None,) * int(out.sum()),
    )
