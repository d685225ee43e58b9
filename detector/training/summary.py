"""The held-out figures of the whole model: all its templates at once, competing as in `detect`."""

import logging
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from detector.detection.rescoring import Candidates
from detector.detection.suppression import suppress
from detector.evaluation.matching import FALSE_ALARM, match
from detector.model.record import HeldOut, Template
from detector.training.outcome import Outcome
from detector.training.sources import Kind, Source

log = logging.getLogger(__name__)

_MOST_ALARMS = 5000  # kept for each label
POOR = 0.7  # recall or precision


def held_out_figures(
    templates: Sequence[Template], outcomes: Sequence[Outcome], rival_iou: float
) -> tuple[HeldOut, ...]:
    images: dict[Source, dict[int, tuple[Candidates, int]]] = defaultdict(dict)
    for index, (template, outcome) in enumerate(zip(templates, outcomes, strict=True)):
        for image in outcome.images:
            scores = template.score(image.decisions, image.screened)
            candidates = image.candidates(index, scores, template.cut)
            images[image.source][index] = candidates, image.windows.scanned
    targets = {outcome.target.label: outcome.target for outcome in outcomes}
    rows = defaultdict(list)
    for source, parts in images.items():
        sample, everything = source.sample, Candidates.joined([c for c, _ in parts.values()])
        detections = suppress(everything, templates, 0, rival_iou, sample.size)
        for label, target in targets.items():
            own = [parts.get(i) for i, template in enumerate(templates) if template.label == label]
            if None in own:  # one of the label's templates has learned from this image
                continue
            found, truth = detections[detections.labels == label], target.labelled(sample)
            claims = match(found.boxes, truth, target.ignored(sample), 0.5)
            windows = Candidates.joined([part[0] for part in own if part])
            rows[label].append((
                len(truth),
                int(source.kind is Kind.SCENE),
                sum(part[1] for part in own if part),
                found.scores[claims >= 0],
                found.scores[claims == FALSE_ALARM],
                windows.scores[target.is_background(windows.boxes, sample)],
            ))  # fmt: skip
    return tuple(_summed(label, rows[label]) for label in targets if rows[label])


def _summed(label: str, rows: list[tuple]) -> HeldOut:
    objects, scenes, windows, *scores = zip(*rows, strict=True)
    hits, alarms, window_alarms = (np.sort(np.concatenate(each))[::-1].copy() for each in scores)
    return HeldOut(
        label,
        sum(objects),
        sum(scenes),
        sum(windows),
        hits,
        alarms[:_MOST_ALARMS],
        window_alarms[:_MOST_ALARMS],
    )


def warn_if_poor(labels: Sequence[str], held_out: Sequence[HeldOut], threshold: float) -> None:
    by_label = {each.label: each for each in held_out}
    for label in labels:
        figures = by_label.get(label)
        if figures is None or not figures.objects:
            log.warning(
                "Too few images of %s to hold any out, so its accuracy is unknown. Add images.",
                label,
            )
            continue
        hits, alarms = (int((s >= threshold).sum()) for s in (figures.hits, figures.alarms))
        if hits < POOR * figures.objects or hits < POOR * (hits + alarms):
            log.warning(
                "The results for %s are poor: on held-out images it found %d of %d, with %d false "
                "alarms. Add examples, and check that every object is marked and that they look "
                "alike; `detector evaluate --report` shows the mistakes.",
                *(label, hits, figures.objects, alarms),
            )
