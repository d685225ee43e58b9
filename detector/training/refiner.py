"""Train the box refiner, and choose on held-out images how far each label follows it."""

import logging
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import partial

import numpy as np
from msgspec.structs import replace

from detector.config import Settings
from detector.datasets.detections import Detections
from detector.detection.refining import apply_refined, refine, run_refiner
from detector.features.window import Window
from detector.model.refiner import RefinedBoxes, Refiner
from detector.model.template import Template
from detector.refinement.descent import SideExamples, cut_examples, descend, pretrained_parameters
from detector.runtime.cluster import map_on_cluster
from detector.runtime.progress import track
from detector.training.dataset import Source, TrainingSet
from detector.training.held_out import Trained
from detector.training.hyperparameters import (
    EFFORTS,
    FEWEST_REFINED_BOXES,
    QUALITY_PENALTY,
    REFINER_EXAMPLES_PER_BOX,
    REFINER_RATE,
    REFINER_STRENGTHS,
)
from detector.training.matches import Matches
from detector.training.selection import choose_for_labels
from detector.wording import first_few

log = logging.getLogger(__name__)

_MOST_PATCHES = 10_000  # that are held at once; each is seen more than once
_LAST_SHARE = 0.2  # of the steps, which are taken after validation, on every fold


def fit_refiners(
    trained: Sequence[Trained],
    found: Mapping[Source, Detections],
    data: TrainingSet,
    settings: Settings,
) -> dict[str, Refiner]:
    """Return a refiner for each label whose held-out detections, in `found`, it improves."""
    by_label = {each.template.label: each for each in trained}
    counts = Counter(label for s in data.samples for label in s.labels if label in by_label)
    if data.from_crops or data.pasted:  # their boxes say nothing of where an object ends
        return {}
    if settings.fit_boxes is False or counts.total() < FEWEST_REFINED_BOXES or not found:
        return {}
    # It sees the image as the templates do: in colour or grey, and through any network.
    windows = [each.template.window for each in trained]
    network = next((each.network for each in windows if each.network), None)
    parameters = pretrained_parameters(bool(network))
    refiners = {
        label: Refiner(parameters=parameters, network=network, is_rotated=spec.has_true_angles)
        for label, spec in ((each.template.label, each.validation.spec) for each in trained)
    }
    most = EFFORTS[settings.effort].refiner_examples
    steps = min(most, REFINER_EXAMPLES_PER_BOX * counts.total())
    # A rare label gets more copies of each box, by the root of its rarity.
    unit = min(steps, _MOST_PATCHES) / sum(count**0.5 for count in counts.values())
    copies = {label: unit / count**0.5 for label, count in counts.items()}
    cut = partial(_cut_image, refiners, windows, copies, settings.seed)
    examples, folds = _join_examples(map_on_cluster(cut, data.real), data.real)

    [(fold, _)] = Counter(source.fold for source in found).most_common(1)
    random, last = np.random.default_rng(settings.seed), int(_LAST_SHARE * steps)
    if not len(rows := np.flatnonzero(folds != fold)):
        return {}
    parameters = descend(parameters, examples, rows, steps - last, REFINER_RATE, random)
    refiners = {label: replace(each, parameters=parameters) for label, each in refiners.items()}
    held = [(source, own) for source, own in found.items() if source.fold == fold]
    if refiners := _validate(refiners, windows, by_label, held, settings):
        log.info("Refining the boxes of %s.", first_few(list(refiners)))
        rows = np.arange(len(examples))
        parameters = descend(parameters, examples, rows, last, REFINER_RATE / 3, random)
    return {label: replace(each, parameters=parameters) for label, each in refiners.items()}


def refine_held_out(
    found: dict[Source, Detections], refiners: Mapping[str, Refiner], templates: Sequence[Template]
) -> dict[Source, Detections]:
    """Return the held-out detections as `detect` would report them."""
    if not refiners:
        return found
    refined = map_on_cluster(partial(_refine_image, refiners, templates), list(found.items()))
    return dict(zip(found, refined, strict=True))


def _refine_image(
    refiners: Mapping[str, Refiner], templates: Sequence[Template], task: tuple[Source, Detections]
) -> Detections:
    source, found = task
    return refine(source.pyramid(each.window for each in templates), found, refiners, templates)


def _cut_image(
    refiners: Mapping[str, Refiner],
    windows: Sequence[Window],
    copies: Mapping[str, float],
    seed: int,
    source: Source,
) -> list[SideExamples]:
    """Return each label's examples in one image, which is read only if it has any."""
    sample, random, wanted = source.sample, source.random(seed), []
    for label in sorted(copies.keys() & set(sample.labels)):
        boxes = sample.boxes_of(label, refiners[label].is_rotated)
        if len(boxes := boxes.repeat((copies[label] + random.random(len(boxes))).astype(int), 0)):
            wanted.append((refiners[label].network, boxes))
    if not wanted:
        return []
    pyramid = source.pyramid(windows)
    return [cut_examples(pyramid, network, boxes, random) for network, boxes in wanted]


def _join_examples(
    cut: Iterable[list[SideExamples]], sources: Sequence[Source]
) -> tuple[SideExamples, np.ndarray]:
    """Return the examples of all the sources, and the fold of each."""
    parts = list(track(cut, "Cutting patches", len(sources)))
    folds = np.repeat([each.fold for each in sources], [sum(map(len, own)) for own in parts])
    return SideExamples.joined([each for own in parts for each in own]), folds


def _validate(
    refiners: dict[str, Refiner],
    windows: Sequence[Window],
    by_label: Mapping[str, Trained],
    held: Sequence[tuple[Source, Detections]],
    settings: Settings,
) -> dict[str, Refiner]:
    """Set each refiner's strength and penalty on images that it has not seen, or drop it."""
    results = list(map_on_cluster(partial(_run_refiners, refiners, windows), held))
    options = {}
    for label, refiner in refiners.items():
        # The boxes that would be reported say how certain a good box is.
        own = [each[label] for each in results]
        parts = (refined.spreads[found.scores[: len(refined)] > 0.3] for found, refined in own)
        usual = np.median(spreads) if len(spreads := np.concatenate([[], *parts])) else 1.0
        refiner = replace(refiner, usual_spread=float(usual), penalty=QUALITY_PENALTY)
        options[label] = {share: replace(refiner, strength=share) for share in REFINER_STRENGTHS}

    def merits(label: str, refiner: Refiner | None) -> np.ndarray:
        template, validation = by_label[label]
        shown = {}
        for (source, _), result in zip(held, results, strict=True):
            found, refined = result[label]
            size = source.sample.size
            shown[source] = (
                apply_refined(found, refined, refiner, template, size) if refiner else found
            )
        return Matches.of(validation.spec, shown, only_own=False).merits()

    strengths = REFINER_STRENGTHS if settings.fit_boxes else (0, *REFINER_STRENGTHS)
    table = {
        s: {label: merits(label, options[label].get(s)) for label in options} for s in strengths
    }
    chosen = choose_for_labels(table, max(table, key=lambda s: sum(map(sum, table[s].values()))))
    return {label: options[label][strength] for label, strength in chosen.items() if strength}


def _run_refiners(
    refiners: Mapping[str, Refiner], windows: Sequence[Window], task: tuple[Source, Detections]
) -> dict[str, tuple[Detections, RefinedBoxes]]:
    """Return each label's detections in one image, and their refined boxes."""
    source, found = task
    pyramid = source.pyramid(windows)
    own = {label: found[found.labels == label] for label in refiners}
    return {k: (own[k], run_refiner(pyramid, own[k], each)) for k, each in refiners.items()}
