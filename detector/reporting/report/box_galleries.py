"""The worst mistakes in annotated images."""

import heapq
from collections import Counter, defaultdict
from functools import partial
from typing import NamedTuple

import numpy as np

from detector.datasets.sample import Sample
from detector.evaluation.matching import FALSE_ALARM
from detector.evaluation.outcomes import Outcomes
from detector.evaluation.whole_images import Evaluator, MatchedImages
from detector.reporting.report.cards import Outline, Photograph, data_url
from detector.reporting.report.causes import ImageMistakes
from detector.reporting.report.galleries import (
    FAINT,
    MOST_CARDS,
    MOST_PHOTOGRAPHS,
    Galleries,
    ImageCards,
    room_for,
)
from detector.runtime.cluster import map_on_cluster

_MOST_OUTLINES = 2000  # detections on one photograph


class _Case(NamedTuple):
    """A false alarm, or an object that some threshold misses."""

    is_alarm: bool
    image: int
    row: int
    label: str
    score: float


def box_galleries(scored: MatchedImages) -> Galleries:
    evaluator, samples = scored.evaluator, scored.truth.samples
    alarms, objects = [], []
    for image, (sample, matched) in enumerate(zip(samples, scored.matched, strict=True)):
        is_listed = (matched.outcomes == FALSE_ALARM) & _is_shown(evaluator, matched)
        for row in np.flatnonzero(is_listed).tolist():
            label = evaluator.labels[matched.labels[row]]
            alarms.append(_Case(True, image, row, label, matched.scores[row]))
        for row, score in enumerate(matched.object_scores(sample)):
            if sample.labels[row] in evaluator.labels:
                objects.append(_Case(False, image, row, sample.labels[row], score))
    alarms.sort(key=lambda case: -case.score)
    objects.sort(key=lambda case: (case.score, case.row))  # so ties come from many images
    chosen = [pair for each in (alarms, objects) for pair in _first(each, evaluator.thresholds)]
    by_image = defaultdict(list)
    for _, case in sorted(chosen):
        by_image[case.image].append(case)
    listed = [samples[image] for image in by_image]
    pictured = room_for(listed[:MOST_PHOTOGRAPHS])
    tasks = [
        (samples[image], scored.matched[image], cases, place < pictured)
        for place, (image, cases) in enumerate(by_image.items())
    ]
    return Galleries.of(listed, map_on_cluster(partial(_cards, evaluator), tasks))


def _is_shown(evaluator: Evaluator, matched: Outcomes) -> np.ndarray:
    return (matched.scores >= FAINT) | evaluator.is_reported(matched)


def _first(cases: list[_Case], thresholds: dict[str, float]) -> list[tuple[tuple, _Case]]:
    """With their priorities: mistakes at the thresholds come first, and labels take turns."""
    turns: Counter[str] = Counter()
    ranked = []
    for case in cases:
        turns[case.label] += 1
        is_right = (case.score >= thresholds[case.label]) != case.is_alarm
        ranked.append(((is_right, turns[case.label]), case))
    return heapq.nsmallest(MOST_CARDS, ranked)


def _cards(evaluator: Evaluator, task: tuple[Sample, Outcomes, list[_Case], bool]) -> ImageCards:
    sample, matched, cases, is_pictured = task
    image, photograph = ImageMistakes(evaluator, sample, matched), None
    objects = [case.row for case in cases if not case.is_alarm]
    scanned = image.scan_again(objects if is_pictured else [])
    if is_pictured:
        found = np.flatnonzero(_is_shown(evaluator, matched))[:_MOST_OUTLINES].tolist()
        drawn = [Outline(box, "ignored", is_scored=False) for box in sample.ignored]
        drawn += [*map(image.mark, range(len(sample.boxes))), *map(image.detection, found[::-1])]
        photograph = Photograph(data_url(sample), drawn)
    alarms = [image.alarm(case.row) for case in cases if case.is_alarm]
    return ImageCards(alarms, [image.miss(row, scanned[row]) for row in objects], photograph)
