"""Choose the mistakes that the page lists, and the photographs that it holds. Both are bounded."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, chain, zip_longest

import numpy as np
from msgspec import structs

from detector.data.detections import outlines
from detector.data.sample import Sample
from detector.detection.detector import Detector
from detector.detection.windows import score_crops
from detector.evaluation.folders import ScoredFolders
from detector.evaluation.judging import Judged
from detector.evaluation.matching import FALSE_ALARM
from detector.evaluation.whole_images import Evaluator, JudgedImages
from detector.reporting.report.cards import Card, Outline, Photograph, Reason, data_url, shown_size
from detector.reporting.report.causes import LOW_SCORE, SCREENED_OUT, JudgedImage
from detector.runtime.cluster import map_on_cluster
from detector.runtime.progress import track

MOST_CARDS = 2000  # in each gallery
MOST_PHOTOGRAPHS = 150  # each is scanned again
MOST_PIXELS = 80_000_000  # of them all: about 12 MB
_MOST_CROPS = 400  # of each kind
_MOST_OUTLINES = 2000  # detections on one photograph
_FAINT = 0.01  # detections under this are left out, unless the threshold is lower still

Found = tuple[list[Card], list[Card], Photograph | None]  # one image's alarms, misses and picture


@dataclass(frozen=True)
class Galleries:
    alarms: list[Card]  # the highest score first
    misses: list[Card]  # the lowest first
    photographs: dict[Sample, Photograph]

    @classmethod
    def of(cls, samples: Sequence[Sample], parts: Iterable[Found]) -> "Galleries":
        alarms: list[Card] = []
        misses: list[Card] = []
        photographs = {}
        made = track(parts, "Explaining", len(samples))
        for (own_alarms, own_misses, photograph), sample in zip(made, samples, strict=True):
            alarms += [replace(card, sample=sample) for card in own_alarms]  # a cluster copies it
            misses += [replace(card, sample=sample) for card in own_misses]
            if photograph:
                photographs[sample] = photograph
        alarms.sort(key=lambda card: -card.score)
        # Among equals, those with a picture come first.
        misses.sort(key=lambda card: (card.score, card.sample not in photographs))
        return cls(alarms, misses, photographs)


def box_galleries(scored: JudgedImages) -> Galleries:
    evaluator, samples = scored.evaluator, scored.truth.samples
    thresholds, numbers = np.array([*evaluator.thresholds.values()]), _numbers(evaluator.labels)
    alarms, objects = [], []
    for image, (sample, judged) in enumerate(zip(samples, scored.judged, strict=True)):
        rows = np.flatnonzero((judged.outcomes == FALSE_ALARM) & _is_shown(evaluator, judged))
        alarms += [(image, row, judged.labels[row], judged.scores[row]) for row in rows]
        marks = enumerate(zip(sample.labels, judged.object_scores(sample), strict=True))
        objects += [(image, row, numbers[n], score) for row, (n, score) in marks if n in numbers]
    chosen = _worst(alarms, thresholds, are_alarms=True), _worst(objects, thresholds, False)
    rows_of: dict[int, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for _, _, kind, image, row in sorted(chain(*chosen)):
        rows_of[image][kind].append(row)
    listed = [samples[image] for image in rows_of]
    pictured = _fitting(listed, MOST_PHOTOGRAPHS)
    tasks = [
        (samples[image], scored.judged[image], *rows, place < pictured)
        for place, (image, rows) in enumerate(rows_of.items())
    ]
    return Galleries.of(listed, map_on_cluster(partial(_image_cards, evaluator), tasks))


def _numbers(labels: Sequence[str]) -> dict[str, int]:
    return {label: number for number, label in enumerate(labels)}


def _is_shown(evaluator: Evaluator, judged: Judged) -> np.ndarray:
    return (judged.scores >= _FAINT) | evaluator.is_reported(judged)


def _worst(cases: list[tuple], thresholds: np.ndarray, are_alarms: bool) -> list[tuple]:
    """Mistakes at the thresholds come first, and labels take turns, so that each has its share.

    Cases are (image, row, label, score). Results begin with their order, and end with the row.
    """
    ranks: dict[int, int] = defaultdict(int)
    ranked = []
    # Ties go by row, so that objects that were never found come from many images.
    cases = sorted(cases, key=lambda case: (-case[3] if are_alarms else case[3], case[1]))
    for image, row, label, score in cases:
        ranks[label] += 1
        is_right = (score >= thresholds[label]) != are_alarms
        ranked.append((is_right, ranks[label], int(not are_alarms), image, row))
    return sorted(ranked)[:MOST_CARDS]


def _fitting(samples: Sequence[Sample], most: int) -> int:
    """How many of the first of them the page has room for."""
    totals = accumulate(int(np.prod(shown_size(each))) for each in samples[:most])
    return sum(total <= MOST_PIXELS for total in totals)


def _image_cards(
    evaluator: Evaluator, task: tuple[Sample, Judged, list[int], list[int], bool]
) -> Found:
    sample, judged, alarms, objects, is_pictured = task
    image, photograph = JudgedImage(evaluator, sample, judged), None
    scanned = image.scan_again(objects if is_pictured else [])
    if is_pictured:
        marks = [row for row, label in enumerate(sample.labels) if label in evaluator.labels]
        found = np.flatnonzero(_is_shown(evaluator, judged))[:_MOST_OUTLINES].tolist()
        drawn = [*map(image.mark, marks), *map(image.detection, found[::-1])]
        photograph = Photograph(data_url(sample), drawn)
    misses = [image.miss(row, scanned[row]) for row in objects]
    return [image.alarm(row) for row in alarms], misses, photograph


def folder_galleries(scored: ScoredFolders) -> Galleries:
    crops, least = scored.crops, min(_FAINT, scored.model.threshold)
    peaks = np.array([scores.max(initial=0) for scores, _ in scored.scenes])
    positives = [
        (_positive_cards, crops.positives[at], scored.positives[at])
        for at in np.argsort(scored.positives, kind="stable")[:_MOST_CROPS]
    ]
    negatives, scenes = (
        [(cards, samples[at], scores[at]) for at in order[:most] if scores[at] >= least]
        for cards, samples, scores, most in (
            (_negative_cards, crops.negatives, scored.negatives, _MOST_CROPS),
            (_scene_cards, crops.scenes, peaks, MOST_PHOTOGRAPHS),
        )
        for order in [np.argsort(-scores, kind="stable")]
    )
    tasks = [task for turn in zip_longest(positives, negatives, scenes) for task in turn if task]
    tasks = tasks[: _fitting([sample for _, sample, _ in tasks], len(tasks))]
    made = map_on_cluster(partial(_folder_cards, Detector(scored.model)), tasks)
    return Galleries.of([sample for _, sample, _ in tasks], made)


def _folder_cards(detector: Detector, task: tuple) -> Found:
    cards, sample, score = task
    return cards(detector, sample, float(score))


def _positive_cards(detector: Detector, crop: Sample, score: float) -> Found:
    model, label = detector.model, detector.labels[0]
    unscreened = structs.replace(model, templates=tuple(t.unscreened() for t in model.templates))
    [accepted] = score_crops(unscreened, [crop], beside_scenes=False)
    reasons = [Reason(SCREENED_OUT, label, accepted), Reason(LOW_SCORE, label)]
    drawn = [Outline(crop.boxes[0], label)]
    return [], [Card(crop, label, score, drawn, reasons)], Photograph(data_url(crop), drawn)


def _negative_cards(detector: Detector, crop: Sample, score: float) -> Found:
    label = detector.labels[0]
    drawn = [Outline(crop.boxes[0], label, score)]
    card = Card(crop, label, score, drawn, [Reason("negative crop", label)])
    return [card], [], Photograph(data_url(crop), drawn)


def _scene_cards(detector: Detector, scene: Sample, _: float) -> Found:
    label = detector.labels[0]
    found = detector.detect(scene.image, min(_FAINT, detector.threshold))
    found = found[: MOST_CARDS // MOST_PHOTOGRAPHS]
    rows = list(zip(outlines(found), found.scores.tolist(), strict=True))
    drawn, reasons = (
        [Outline(box, label, score) for box, score in rows],
        [Reason("background", label)],
    )
    cards = [
        Card(scene, label, s, [each], reasons) for each, (_, s) in zip(drawn, rows, strict=True)
    ]
    return cards, [], Photograph(data_url(scene), drawn)
