"""The worst mistakes in folders of crops and negatives, which do not tell labels apart."""

from collections.abc import Callable, Collection
from functools import partial
from itertools import zip_longest

import numpy as np
from msgspec import structs

from detector.datasets.detections import outlines
from detector.datasets.sample import Sample
from detector.detection.detector import Detector
from detector.evaluation.changes import Object
from detector.evaluation.folders import ScoredFolders
from detector.evaluation.window_scores import score_crops
from detector.reporting.report.cards import Card, Outline, Photograph, Reason, encode_photograph
from detector.reporting.report.causes import BACKGROUND, LOW_SCORE, NEGATIVE_CROP, NOT_PROPOSED
from detector.reporting.report.galleries import (
    FAINT,
    MOST_CARDS,
    MOST_PHOTOGRAPHS,
    Galleries,
    ImageCards,
    count_fitting,
)
from detector.runtime.cluster import map_on_cluster

_MOST_CROPS = 400  # of each kind


def folder_galleries(scored: ScoredFolders, wanted: Collection[Object] = ()) -> Galleries:
    """Make the cards of the worst mistakes, and of the `wanted` positives."""
    crops, least = scored.crops, min(FAINT, scored.model.threshold)

    def highest(scores: np.ndarray, most: int) -> np.ndarray:
        order = np.argsort(-scores, kind="stable")[:most]
        return order[scores[order] >= least]

    order = np.argsort(scored.positives, kind="stable")
    lowest = [
        at for n, at in enumerate(order) if n < _MOST_CROPS or (crops.positives[at], 0) in wanted
    ]
    peaks = np.array([scores.max(initial=0) for scores, _ in scored.scenes])
    scenes = highest(peaks, MOST_PHOTOGRAPHS)
    share = MOST_CARDS // max(len(scenes), 1)
    kinds = (
        [(crops.positives[at], partial(_positive_card, scored.positives[at])) for at in lowest],
        [
            (crops.negatives[at], partial(_negative_card, scored.negatives[at]))
            for at in highest(scored.negatives, _MOST_CROPS)
        ],
        [(crops.scenes[at], partial(_scene_cards, least, share)) for at in scenes],
    )
    tasks = [task for turn in zip_longest(*kinds) for task in turn if task]
    samples = [sample for sample, _ in tasks]
    room = count_fitting(samples)
    made = map_on_cluster(partial(_make_cards, Detector(scored.model)), tasks[:room])
    return Galleries.of(samples[:room], made)


def _make_cards(detector: Detector, task: tuple[Sample, Callable[..., ImageCards]]) -> ImageCards:
    sample, make = task
    return make(detector, sample)


def _positive_card(score: float, detector: Detector, crop: Sample) -> ImageCards:
    model, label = detector.model, detector.labels[0]
    exhaustive = structs.replace(model, templates=tuple(t.exhaustive() for t in model.templates))
    [accepted] = score_crops(exhaustive, [crop], beside_scenes=False)
    reasons = [Reason(NOT_PROPOSED, label, accepted), Reason(LOW_SCORE, label)]
    drawn = [Outline(crop.boxes[0], label)]
    card = Card(crop, label, score, drawn, reasons)
    return ImageCards([], [card], Photograph(encode_photograph(crop), drawn))


def _negative_card(score: float, detector: Detector, crop: Sample) -> ImageCards:
    return _false_positive_cards(crop, detector.labels[0], NEGATIVE_CROP, crop.boxes, [score])


def _scene_cards(least: float, most: int, detector: Detector, scene: Sample) -> ImageCards:
    found = detector.detect(scene.image, least)[:most]
    return _false_positive_cards(
        scene, detector.labels[0], BACKGROUND, outlines(found), found.scores.tolist()
    )


def _false_positive_cards(
    sample: Sample, label: str, cause: str, boxes: np.ndarray, scores: list[float]
) -> ImageCards:
    cards = [
        Card(sample, label, score, [Outline(box, label, score)], [Reason(cause, label)])
        for box, score in zip(boxes, scores, strict=True)
    ]
    return ImageCards(
        cards, [], Photograph(encode_photograph(sample), [c.outlines[0] for c in cards])
    )
