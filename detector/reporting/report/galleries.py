"""The worst false alarms and misses. Their images are read again, so scoring keeps no boxes."""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np
from msgspec.structs import replace

from detector.data.detections import outlines
from detector.data.sample import Sample
from detector.detection.detector import Detector
from detector.detection.windows import score_crops
from detector.evaluation.folders import ScoredFolders
from detector.evaluation.judging import NEVER_FOUND
from detector.evaluation.matching import FALSE_ALARM
from detector.evaluation.whole_images import Evaluator, JudgedImages
from detector.geometry.boxes import as_boxes
from detector.model.model import Model
from detector.reporting.report.cards import Card, make_card
from detector.reporting.report.causes import Cause, Inquiry, under_false_alarm
from detector.runtime.cluster import map_on_cluster
from detector.runtime.progress import track

MOST_CARDS = 48  # in each gallery
FEWEST_ALARMS = 12  # made up with the closest calls below the threshold
_CLOSE_CALL = 0.001  # a lower score came nowhere near
_PER_SCENE = 4

Ranked = TypeVar("Ranked", bound=tuple)  # a score, then whatever it is the score of


@dataclass(frozen=True)
class Galleries:
    alarms: list[Card]  # the highest score first
    misses: list[Card]  # the lowest first

    @classmethod
    def of(cls, cards: Iterable[Card], threshold: float) -> "Galleries":
        scored = sorted(((card.score or 0, card) for card in cards), key=lambda pair: pair[0])
        alarms = _worst_alarms([pair for pair in scored if not pair[1].cause], threshold)
        return cls([card for _, card in alarms], [card for _, card in scored if card.cause])


def box_galleries(scored: JudgedImages) -> Galleries:
    evaluator, samples = scored.evaluator, scored.truth.samples
    thresholds = evaluator.thresholds
    threshold = min(thresholds.values())
    alarms = (
        (judged.scores[row], image, row)
        for image, judged in enumerate(scored.judged)
        for row in np.flatnonzero(judged.outcomes == FALSE_ALARM)[:MOST_CARDS]
    )
    misses = (
        (score, row, image)  # so that objects that were never found come from many images
        for image, judged in enumerate(scored.judged)
        for row, score in enumerate(judged.object_scores(samples[image]))
        if score < thresholds.get(samples[image].labels[row], -math.inf)
    )
    cases: dict[int, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for _, image, row in _worst_alarms(alarms, threshold):
        cases[image][0].append(row)
    for _, row, image in heapq.nsmallest(MOST_CARDS, misses):
        cases[image][1].append(row)
    tasks = [(samples[image], *rows) for image, rows in cases.items()]
    made = track(map_on_cluster(partial(_image_cards, evaluator), tasks), "Explaining", len(tasks))
    return Galleries.of((card for cards in made for card in cards), threshold)


def folder_galleries(scored: ScoredFolders) -> Galleries:
    model, crops = scored.model, scored.crops
    lowest = np.argsort(scored.positives, kind="stable")[:MOST_CARDS]
    cards = [
        _crop_card(crops.positives[at], score, _crop_cause(model, crops.positives[at]))
        for at in lowest
        if (score := scored.positives[at]) < model.threshold
    ]
    negatives = _worst_alarms(zip(scored.negatives, crops.negatives, strict=True), model.threshold)
    cards += [_crop_card(sample, score, "negative crop") for score, sample in negatives]
    peaks = zip((scores.max(initial=0) for scores, _ in scored.scenes), crops.scenes, strict=True)
    scenes = [sample for _, sample in _worst_alarms(peaks, model.threshold)]
    made = map_on_cluster(partial(_scene_cards, Detector(model)), scenes)
    cards += [card for part in track(made, "Explaining", len(scenes)) for card in part]
    return Galleries.of(cards, model.threshold)


def _worst_alarms(alarms: Iterable[Ranked], threshold: float) -> list[Ranked]:
    worst = heapq.nlargest(MOST_CARDS, alarms, key=lambda alarm: alarm[0])
    worst = [alarm for alarm in worst if alarm[0] >= min(threshold, _CLOSE_CALL)]
    return worst[: max(FEWEST_ALARMS, sum(alarm[0] >= threshold for alarm in worst))]


def _image_cards(
    evaluator: Evaluator, task: tuple[Sample, Sequence[int], Sequence[int]]
) -> list[Card]:
    sample, alarms, misses = task
    inquiry = Inquiry(evaluator, sample)
    found, judged = inquiry.found, inquiry.judged
    card = partial(make_card, sample.pixels(colour=True), sample.name)
    cards, boxes, truth = [], evaluator.boxes(found), evaluator.truth(sample)
    for row in alarms:
        label, score = str(found.labels[row]), float(found.scores[row])
        words, under = under_false_alarm(boxes[row], label, judged.confused[row], sample, evaluator)
        cards.append(card(label, score, words, true=under, found=outlines(found)[[row]]))
    for row in misses:
        label, claim = sample.labels[row], float(judged.object_scores(sample)[row])
        cause, shown = inquiry.explain(truth[row], label)
        best = None if claim == NEVER_FOUND else claim
        cards.append(card(label, best, cause, true=truth[[row]], found=outlines(shown)))
    return cards


def _crop_cause(model: Model, crop: Sample) -> Cause:
    unscreened = tuple(each.unscreened() for each in model.templates)
    [score] = score_crops(replace(model, templates=unscreened), [crop], beside_scenes=False)
    return Cause.SCREENED_OUT if score >= model.threshold else Cause.LOW_SCORE


def _crop_card(crop: Sample, score: float, verdict: Cause | str) -> Card:
    pixels, none = crop.pixels(colour=True), as_boxes()
    true, found = (crop.boxes, none) if isinstance(verdict, Cause) else (none, crop.boxes)
    return make_card(pixels, crop.name, "", score, verdict, true=true, found=found, whole=True)


def _scene_cards(detector: Detector, scene: Sample) -> list[Card]:
    found = detector.detect(scene.image, threshold=0)[:_PER_SCENE]
    card = partial(make_card, scene.pixels(colour=True), scene.name, "", true=as_boxes())
    rows = zip(outlines(found), found.scores.tolist(), strict=True)
    return [card(score, "background", found=box[None]) for box, score in rows]
