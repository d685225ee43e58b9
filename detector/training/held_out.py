"""How the finished model fares on the held-out images: the scores that its file keeps."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from detector.datasets.detections import Detections, outlines
from detector.detection.plan import count_windows
from detector.detection.suppression import suppress
from detector.evaluation.matching import FALSE_ALARM, IGNORED, match
from detector.model.model import HeldOut
from detector.model.template import Candidates, Template
from detector.training.dataset import Kind, Source, TrainingSet
from detector.training.template_spec import TemplateSpec
from detector.training.validation import ValidationResult

_MOST_ALARMS = 5000  # kept for each label


class _ImageScores(NamedTuple):
    """Of one label in one image, as `HeldOut` has them."""

    source: Source
    windows: int
    hits: np.ndarray
    alarms: np.ndarray
    window_alarms: np.ndarray


def held_out_scores(
    templates: Sequence[Template], results: Sequence[ValidationResult], data: TrainingSet
) -> tuple[HeldOut, ...]:
    """Of the whole model: all its templates at once, limited and competing as in `detect`."""
    images: dict[Source, list[tuple[Template, Candidates]]] = defaultdict(list)
    for template, result in zip(templates, results, strict=True):
        for source, found in zip(result.sources, result.found, strict=True):
            if source.kind is Kind.SCENE and template.budget:
                scanned = count_windows(source.sample.size, template.scales)
                found = found[found.screened > template.budget.cutoff(found.screened, scanned)]
            images[source].append((template, template.scored(found)))
    specs, rows = {result.spec.label: result.spec for result in results}, defaultdict(list)
    for source, pairs in images.items():
        present, candidates = zip(*pairs, strict=True)
        detections = suppress(candidates, present, 0, data.rival_iou, source.sample.size)
        for label in {template.label for template in present}:
            own = [pair for pair in pairs if pair[0].label == label]
            if len(own) < sum(each.label == label for each in templates):
                continue  # one in another batch could not do without this fold
            shown = detections[detections.labels == label]
            rows[label].append(_judged(specs[label], source, own, shown))
    return tuple(_summed(label, rows[label], data) for label in specs if rows[label])


def _judged(
    spec: TemplateSpec, source: Source, pairs: list[tuple[Template, Candidates]], shown: Detections
) -> _ImageScores:
    sample, are_turned = source.sample, spec.orientation.is_annotated
    truth = sample.boxes_of(spec.label, are_turned)
    boxes = outlines(shown) if are_turned else shown.boxes
    claims = match(boxes, truth, sample.ignored_for(spec.label), 0.5)
    claims[(claims == FALSE_ALARM) & ~spec.is_known(boxes, sample)] = IGNORED
    found = Candidates.joined([each for _, each in pairs])
    windows = sum(count_windows(sample.size, template.scales) for template, _ in pairs)
    return _ImageScores(
        source,
        windows if source.kind is Kind.SCENE else not len(truth),
        hits=shown.scores[claims >= 0],
        alarms=shown.scores[claims == FALSE_ALARM],
        window_alarms=found.scores[spec.is_background(found.windows, sample)],
    )


def _summed(label: str, rows: list[_ImageScores], data: TrainingSet) -> HeldOut:
    sources, windows, *scores = zip(*rows, strict=True)
    hits, alarms, window_alarms = (np.sort(np.concatenate(each))[::-1] for each in scores)
    return HeldOut(
        label=label,
        objects=sum(source.sample.labels.count(label) for source in sources),
        images=sum(source.kind is Kind.SCENE for source in sources),
        windows=sum(windows),
        hits=hits.copy(),
        alarms=alarms[:_MOST_ALARMS].copy(),
        window_alarms=window_alarms[:_MOST_ALARMS].copy(),
        distinct_objects=distinct_objects(sources, label),
        training_objects=sum(source.sample.labels.count(label) for source in data.real),
        chose_recipe=not data.from_crops,
    )


def distinct_objects(sources: Sequence[Source], label: str) -> int:
    """A group of near-copies counts as its fullest image."""
    most: dict[int, int] = defaultdict(int)
    for source in sources:
        most[source.group] = max(most[source.group], source.sample.labels.count(label))
    return sum(most.values())
