"""From the user's crops or annotations to a training set, saying what is left out."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from detector.config import Settings
from detector.datasets.annotated import Boxes, ImagesOfBoxes, read_annotated
from detector.datasets.crops import Images, read_crops
from detector.datasets.fingerprints import warn_of_overlap
from detector.datasets.folders import read_folder
from detector.datasets.sample import Sample
from detector.datasets.skipping import readable, report_skipped
from detector.errors import AnnotationError, ImageError, SettingsError
from detector.geometry.boxes import sizes
from detector.training.collages import make_collages
from detector.training.dataset import MAX_LABELS, TrainingSet, in_colour, in_folds
from detector.training.orientation import Orientation, advice_on_rotation, orient
from detector.training.sharing import sharing_grids, sharing_levels
from detector.training.template_spec import TemplateSpec
from detector.training.windows import box_specs, crop_specs, rival_iou
from detector.wording import counted, first_few

log = logging.getLogger(__name__)

FEWEST_BOXES = 5  # beside commoner labels, one with fewer is probably a slip
_REACH = 1.4  # an object this many times outside the scanned heights cannot be boxed well


def from_crops(
    positives: Images,
    negatives: Images,
    labels: Sequence[str],
    settings: Settings,
    strict: bool,
) -> TrainingSet:
    """With a spec for each window that might suit, and no mosaics yet: see `choose_window`."""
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
    if settings.is_deep:
        samples = make_collages(crops, settings.seed)
        specs = _sliding_specs([label], samples, settings, {})
        samples += crops.scenes[:: len(crops.scenes) // len(samples) + 1]
        seen = crops.positives + crops.negatives + crops.scenes
        return TrainingSet([label], specs, in_folds(samples, [], settings.seed), False, pasted=seen)
    # Colour on one side alone would give that side away.
    colour = all(
        np.mean(in_colour(each)) > 0.8 for each in (crops.positives, crops.negatives + crops.scenes)
    )
    specs = crop_specs(label, crops.positives, settings, colour)
    scenes = _scannable(crops.scenes, specs, len(crops.positives), strict)
    sources = in_folds(scenes, crops.positives + crops.negatives, settings.seed)
    return TrainingSet([label], specs, sources, from_crops=True)


def from_boxes(
    annotations: Boxes,
    images: ImagesOfBoxes | None,
    split: str | None,
    negatives: Images | None,
    labels: Sequence[str],
    settings: Settings,
    strict: bool,
) -> TrainingSet:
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
        dict.fromkeys([_known(label, dataset.labels) for label in labels] or dataset.labels)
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
        samples = [_ignoring(sample, set(rare)) for sample in samples]
    log.info(
        "Training on %s in %s.",
        counted(sum(counts[label] for label in kept), "box"),
        counted(len(samples), "image"),
    )
    orientations: dict[str, Orientation] = {}
    if settings.rotation:
        samples, orientations = orient(samples, kept, settings.rotation)
    elif not settings.is_deep and (advice := advice_on_rotation(samples, kept)):
        log.info("%s To find objects at any angle, and report it, add `--rotation any`.", advice)
    specs = _sliding_specs(kept, samples, settings, orientations)
    ids = {label: number for label, number in dataset.category_ids.items() if label in kept}
    samples = _scannable(samples, specs, 0, strict)
    _warn_of_unused_boxes(samples, specs)
    rivals = rival_iou(samples, bool(settings.rotation))
    return TrainingSet(kept, specs, in_folds(samples, [], settings.seed), False, rivals, ids)


def _sliding_specs(
    labels: Sequence[str],
    samples: Sequence[Sample],
    settings: Settings,
    orientations: dict[str, Orientation],
) -> list[TemplateSpec]:
    if not (sliding := settings.without_deep()):
        return []
    specs = [
        s for each in labels for s in box_specs(each, samples, sliding, orientations.get(each))
    ]
    return sharing_grids(sharing_levels(specs))


def _known(label: str, labels: Sequence[str]) -> str:
    """The label as the annotations spell it."""
    alike = [each for each in labels if each.casefold() == label.strip().casefold()]
    if label not in labels and len(alike) != 1:
        raise AnnotationError(
            f"No box is labelled {label!r}. The labels: {', '.join(labels[:50])}."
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


def _scannable(
    scenes: Sequence[Sample], specs: Sequence[TemplateSpec], others: int, strict: bool
) -> list[Sample]:
    """The scenes that are not too large to scan. `others` counts the images that need no scan."""
    kept, reasons = [], []
    for scene in scenes:
        try:
            for spec in specs:
                spec.scales.strides(*scene.size)
            kept.append(scene)
        except ImageError as error:
            reasons.append(f"{scene.name}: {error}")
    report_skipped(reasons, len(kept) + others, strict)
    return kept


def _warn_of_unused_boxes(samples: Sequence[Sample], specs: Sequence[TemplateSpec]) -> None:
    for spec in specs:
        cut_off, unreached = [], []
        for sample in samples:
            boxes = spec.boxes(sample)
            heights = sizes(boxes[spec.owns(boxes)])[:, 1]
            cut_off += [sample.name] * (len(heights) - len(spec.objects(sample)))
            is_beyond = ~spec.scales.reaches(heights, _REACH)
            unreached += [f"{height:.0f} pixels in {sample.name}" for height in heights[is_beyond]]
        if cut_off:
            log.info(
                "Not learning from %s of %s, mostly cut off by the image's edge: %s",
                *(counted(len(cut_off), "box"), spec.label, first_few(sorted(set(cut_off)))),
            )
        if unreached:
            log.warning(
                "The heights that are scanned leave out %s of %s; see min_size and max_size: %s",
                *(counted(len(unreached), "box"), spec.label, first_few(unreached)),
            )
