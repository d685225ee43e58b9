"""What there is to learn from: the images, each in one fold, and a spec for each template."""

import logging
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Self

import numpy as np

from detector.config import Settings
from detector.data.annotated import Boxes, ImagesOfBoxes, read_annotated
from detector.data.crops import Images, read_crops
from detector.data.fingerprints import fingerprint, warn_of_overlap
from detector.data.folders import read_folder
from detector.data.near_copies import group_near_copies
from detector.data.pixels import is_grey
from detector.data.sample import Sample
from detector.data.skipping import readable, report_skipped
from detector.data.wording import counted, first_few
from detector.errors import AnnotationError, ImageError, SettingsError
from detector.features.pyramid import Pyramid
from detector.features.window import Window
from detector.geometry.boxes import sizes
from detector.svm.folds import assign_folds
from detector.training.collages import make_collages
from detector.training.mosaics import make_mosaics
from detector.training.orientation import Orientation, advice_on_rotation, orient
from detector.training.template_spec import TemplateSpec
from detector.training.windows import box_specs, crop_specs, rival_iou, sharing_levels

log = logging.getLogger(__name__)

FEWEST_BOXES = 5  # beside commoner labels, one with fewer is probably a slip
MAX_LABELS = 100
FOLDS = 4
_SCENES_IN_FOLD = 150  # large sets get more folds, so that holding one out takes bounded time
_REACH = 1.4  # an object this many times outside the scanned heights cannot be boxed well


class Kind(Enum):
    SCENE = auto()  # scanned; whatever has no box is background
    CROP = auto()  # one window, placed on its box
    MOSAIC = auto()  # crops side by side: mined like a scene, but no evidence of accuracy


@dataclass(frozen=True, eq=False)
class Source:
    """Every window of a source, mirrored or shifted, stays in its fold."""

    sample: Sample
    kind: Kind
    index: int
    fold: int
    group: int = -1  # of near-copies

    def pyramid(self, windows: Iterable[Window]) -> Pyramid:
        colour = any(window.reads_colour for window in windows)
        return Pyramid(self.sample.pixels(colour), is_reused=True)

    def random(self, seed: int) -> np.random.Generator:
        """Its own stream, so that results do not depend on which thread takes it."""
        return np.random.default_rng([seed, self.index])


@dataclass(frozen=True, eq=False)
class TrainingSet:
    labels: list[str]
    specs: list[TemplateSpec]
    sources: list[Source]
    from_crops: bool
    rival_iou: float = 1.0
    category_ids: dict[str, int] = field(default_factory=dict)
    pasted: Sequence[Sample] = ()  # the crops, if its scenes are collages of them

    @property
    def real(self) -> list[Source]:
        return [source for source in self.sources if source.kind is not Kind.MOSAIC]

    @property
    def samples(self) -> Sequence[Sample]:
        """The user's own images."""
        return self.pasted or [source.sample for source in self.real]

    def fingerprints(self) -> np.ndarray:
        return np.array([fingerprint(each) for each in self.samples], np.uint64)

    def has_colour(self) -> bool:
        return any(_in_colour([each.sample for each in self.sources if len(each.sample.boxes)]))

    def with_mosaics(self, seed: int) -> Self:
        tiles = [
            (source.fold, source.sample) for source in self.sources if source.kind is Kind.CROP
        ]
        mosaics = enumerate(
            make_mosaics(tiles, self.specs[0].scales, seed),
            len(self.sources),
        )
        more = [Source(mosaic, Kind.MOSAIC, index, fold) for index, (fold, mosaic) in mosaics]
        return replace(self, sources=self.sources + more)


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
        np.mean(_in_colour(each)) > 0.8
        for each in (crops.positives, crops.negatives + crops.scenes)
    )
    specs = crop_specs(label, crops.positives, settings, colour)
    scenes = _scannable(crops.scenes, specs, len(crops.positives), strict)
    sources = in_folds(scenes, crops.positives + crops.negatives, settings.seed)
    return TrainingSet([label], specs, sources, from_crops=True)


def _in_colour(samples: Sequence[Sample]) -> list[bool]:
    """For about fifty of the images."""
    return [not is_grey(s.pixels(True)) for s in samples[:: len(samples) // 50 + 1]]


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
    return sharing_levels(
        [s for label in labels for s in box_specs(label, samples, sliding, orientations.get(label))]
    )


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


def in_folds(scenes: Sequence[Sample], crops: Sequence[Sample], seed: int) -> list[Source]:
    """Near-copies share a fold, and each fold gets its share of every label, rare ones too."""
    samples, folds = [*scenes, *crops], max(FOLDS, math.ceil(len(scenes) / _SCENES_IN_FOLD))
    groups = group_near_copies(
        samples, largest=max(len(samples) // folds, min(len(samples) // 2, 8))
    )
    if (distinct := len(set(groups))) < len(samples):
        log.info(
            "Near-copies are held out together: %d images count as %d.", len(samples), distinct
        )
    counts = Counter(label for sample in samples for label in sample.labels)
    rarest = [min(sample.labels, key=counts.__getitem__, default="") for sample in samples]
    fold_of = assign_folds(np.array(rarest), groups, folds, seed).tolist()
    kinds = [Kind.SCENE] * len(scenes) + [Kind.CROP] * len(crops)
    return list(map(Source, samples, kinds, range(len(samples)), fold_of, groups.tolist()))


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
        scales, cut_off, unreached = spec.scales, [], []
        for sample in samples:
            boxes = spec.boxes(sample)
            heights = sizes(boxes[spec.owns(boxes)])[:, 1]
            cut_off += [sample.name] * (len(heights) - len(spec.objects(sample)))
            is_beyond = (heights * _REACH < scales.min_size) | (
                heights > _REACH * (scales.max_size or float("inf"))
            )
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
