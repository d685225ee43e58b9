"""The worst mistakes in annotated images."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from detector.datasets.sample import Sample
from detector.detection.search import Search
from detector.evaluation.changes import Object
from detector.evaluation.matching import FALSE_ALARM
from detector.evaluation.outcomes import Outcomes
from detector.evaluation.whole_images import Evaluator, MatchedImages
from detector.reporting.report.cards import Outline, Photograph, encode_photograph, encode_views
from detector.reporting.report.causes import ImageMistakes, measure_usual_sizes
from detector.reporting.report.galleries import (
    FAINT,
    MOST_CARDS,
    MOST_PHOTOGRAPHS,
    Galleries,
    ImageCards,
    count_fitting,
)
from detector.reporting.report.rescan import explain_misses
from detector.runtime.cluster import map_on_cluster

_MOST_OUTLINES = 2000  # detections on one photograph


class _Case(NamedTuple):
    """A false positive, or an object that some threshold misses."""

    is_false_positive: bool
    image: int
    row: int
    label: str
    score: float


class _Task(NamedTuple):
    sample: Sample
    matched: Outcomes
    cases: list[_Case]
    has_photograph: bool


def box_galleries(scored: MatchedImages, wanted: Collection[Object] = ()) -> Galleries:
    """Make the cards of the worst mistakes, and of the `wanted` objects."""
    evaluator, samples = scored.evaluator, scored.truth.samples
    false_positives, objects = [], []
    for image, (sample, matched) in enumerate(zip(samples, scored.matched, strict=True)):
        is_listed = (matched.outcomes == FALSE_ALARM) & _is_shown(evaluator, matched)
        for row in np.flatnonzero(is_listed).tolist():
            label = evaluator.labels[matched.labels[row]]
            false_positives.append(_Case(True, image, row, label, matched.scores[row]))
        for row, score in enumerate(matched.object_scores(sample)):
            if sample.labels[row] in evaluator.thresholds:
                objects.append(_Case(False, image, row, sample.labels[row], score))
    false_positives.sort(key=lambda case: -case.score)
    objects.sort(key=lambda case: (case.score, case.row))  # so ties come from many images
    ranked = [_rank(each, evaluator.thresholds) for each in (false_positives, objects)]
    chosen = [case for _, case in heapq.merge(*ranked)]
    chosen += [case for case in objects if (samples[case.image], case.row) in wanted]
    by_image = defaultdict(list)
    for case in dict.fromkeys(chosen):
        by_image[case.image].append(case)
    listed = [samples[image] for image in by_image]
    photographs = count_fitting(listed[:MOST_PHOTOGRAPHS])
    tasks = [
        _Task(samples[image], scored.matched[image], cases, place < photographs)
        for place, (image, cases) in enumerate(by_image.items())
    ]
    make = partial(_make_cards, scored.search, evaluator, measure_usual_sizes(samples))
    return Galleries.of(listed, map_on_cluster(make, tasks))


def _is_shown(evaluator: Evaluator, matched: Outcomes) -> np.ndarray:
    return (matched.scores >= FAINT) | evaluator.is_reported(matched)


def _rank(cases: list[_Case], thresholds: dict[str, float]) -> list[tuple[tuple, _Case]]:
    """Return the first few with their ranks. Mistakes come first, and labels take turns."""
    turns: Counter[str] = Counter()
    ranked = []
    for case in cases:
        turns[case.label] += 1
        is_right = (case.score >= thresholds[case.label]) != case.is_false_positive
        ranked.append(((is_right, turns[case.label]), case))
    return heapq.nsmallest(MOST_CARDS, ranked)


def _make_cards(
    search: Search | None, evaluator: Evaluator, usual_sizes: Mapping[str, np.ndarray], task: _Task
) -> ImageCards:
    sample, matched, cases, has_photograph = task
    image = ImageMistakes(evaluator, sample, matched, usual_sizes)
    objects = [case for case in cases if not case.is_false_positive]
    missed = [case.row for case in objects if case.score < evaluator.thresholds[case.label]]
    reasons = explain_misses(search, evaluator, sample, missed) if search else {}
    cards = [image.miss(case.row, reasons.get(case.row, ())) for case in objects]
    cards += [image.false_positive(case.row) for case in cases if case.is_false_positive]
    photograph = None
    if has_photograph:
        found = np.flatnonzero(_is_shown(evaluator, matched))[:_MOST_OUTLINES].tolist()
        drawn = [Outline(box, "ignored", is_scored=False) for box in sample.ignored]
        drawn += map(image.annotation, range(len(sample.boxes)))
        photograph = Photograph(
            encode_photograph(sample), [*drawn, *map(image.detection, found[::-1])]
        )
    else:
        urls = encode_views(sample, [card.view for card in cards])
        cards = [replace(card, thumbnail=url) for card, url in zip(cards, urls, strict=True)]
    return ImageCards(cards[len(objects) :], cards[: len(objects)], photograph)
