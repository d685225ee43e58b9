"""What there is to learn from crops, or from annotated images."""

import logging
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from detector.config import Settings
from detector.data.annotations import read_annotations
from detector.data.crops import Images, read_crops
from detector.data.fingerprints import fingerprint, warn_of_overlap
from detector.data.folders import read_folder
from detector.data.images import read_image
from detector.data.sample import Sample
from detector.data.skipping import readable
from detector.data.wording import counted, first_few
from detector.errors import AnnotationError, SettingsError
from detector.features.colour import is_grey
from detector.training.coverage import scannable, warn_of_unused_boxes
from detector.training.geometry import box_targets, crop_target, rival_iou
from detector.training.mosaics import make_mosaics
from detector.training.sources import Kind, Source, deal
from detector.training.target import Target

log = logging.getLogger(__name__)

FEWEST_BOXES = 5
MAX_LABELS = 100


@dataclass(frozen=True, eq=False)
class Lesson:
    targets: list[Target]
    sources: list[Source]
    from_crops: bool
    rival_iou: float = 1.0
    category_ids: dict[str, int] = field(default_factory=dict)

    def fingerprints(self) -> np.ndarray:
        real = [source for source in self.sources if source.kind is not Kind.MOSAIC]
        return np.array([fingerprint(source.sample) for source in real], np.uint64)

    def has_colour(self) -> bool:
        """Judged from a sample of the images that show objects."""
        marked = [source.sample for source in self.sources if len(source.sample.boxes)]
        return not all(is_grey(read_image(s.image, True)) for s in marked[:: len(marked) // 50 + 1])


def from_crops(
    positives: Images,
    negatives: Images,
    labels: Sequence[str],
    settings: Settings,
    strict: bool,
) -> Lesson:
    if len(labels) > 1:
        raise SettingsError("Crops train one label. For several, train from boxes.")
    label = labels[0] if labels and labels[0] else "object"
    crops = read_crops(positives, negatives, settings.margin, label, strict=strict)
    log.info(
        "Training on %s, %s and %s.",
        counted(len(crops.positives), "positive crop"),
        counted(len(crops.negatives), "negative crop"),
        counted(len(crops.scenes), "negative scene"),
    )
    target = crop_target(label, crops.positives, settings)
    scenes = scannable(crops.scenes, [target], len(crops.positives), strict)
    sources = deal(scenes, crops.positives + crops.negatives, settings.seed)
    return Lesson([target], sources + make_mosaics(sources, target, settings.seed), from_crops=True)


def from_boxes(
    annotations: str | os.PathLike[str],
    images: str | os.PathLike[str] | None,
    split: str | None,
    negatives: Images | None,
    labels: Sequence[str],
    settings: Settings,
    strict: bool,
) -> Lesson:
    if any(settings.margin):
        log.warning("The margin describes crops, so it has no effect on training from boxes.")
    dataset = read_annotations(annotations, images=images, split=split, strict=strict)
    dataset = readable(dataset, strict)
    samples = list(dataset.samples)
    if negatives is not None:
        background = readable(read_folder(negatives, strict), strict)
        marked = replace(dataset, samples=tuple(s for s in samples if len(s.boxes)))
        shared = set(warn_of_overlap(background, marked, "the annotated and the negative set"))
        samples += [sample for sample in background.samples if sample.name not in shared]

    counts = Counter(label for sample in samples for label in sample.labels)
    wanted = [_known(label, dataset.labels, annotations) for label in labels] or dataset.labels
    rare = [label for label in dict.fromkeys(wanted) if counts[label] < FEWEST_BOXES]
    kept = [label for label in dict.fromkeys(wanted) if label not in rare]
    listing = first_few([f"{label} ({counts[label]})" for label in rare]) or "it has no boxes"
    if not kept:
        raise AnnotationError(
            f"No label of {annotations} has the {FEWEST_BOXES} boxes it needs: {listing}."
        )
    if len(kept) > MAX_LABELS:
        raise AnnotationError(
            f"{annotations} has {len(kept)} labels; the limit is {MAX_LABELS}. Use --label."
        )
    if rare:
        log.warning("Left out for having fewer than %d boxes: %s", FEWEST_BOXES, listing)
        samples = [_ignoring(sample, set(rare)) for sample in samples]
    log.info(
        "Training on %s in %s.",
        counted(sum(counts[label] for label in kept), "box"),
        counted(len(samples), "image"),
    )
    targets = [target for label in kept for target in box_targets(label, samples, settings)]
    ids = {label: number for label, number in dataset.category_ids.items() if label in kept}
    samples = scannable(samples, targets, 0, strict)
    warn_of_unused_boxes(samples, targets)
    return Lesson(targets, deal(samples, [], settings.seed), False, rival_iou(samples), ids)


def _known(label: str, labels: Sequence[str], annotations: str | os.PathLike[str]) -> str:
    """The label as the annotations spell it."""
    alike = [each for each in labels if each.casefold() == label.strip().casefold()]
    if label not in labels and len(alike) != 1:
        raise AnnotationError(
            f"{annotations} has no box labelled {label!r}. Its labels: {', '.join(labels[:50])}."
        )
    return label if label in labels else alike[0]


def _ignoring(sample: Sample, labels: set[str]) -> Sample:
    """A rare label may be a misspelling of another, so no label may learn against it."""
    out = np.array([label in labels for label in sample.labels], bool)
    return replace(
        sample,
        boxes=sample.boxes[~out],
        labels=tuple(label for label in sample.labels if label not in labels),
        ignored=np.concatenate([sample.ignored, sample.boxes[out]]),
        ignored_labels=sample.ignored_labels + (None,) * int(out.sum()),
    )
