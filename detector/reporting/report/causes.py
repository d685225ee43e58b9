"""Why an object was missed, and what a false positive lies on."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from detector.datasets.sample import Sample
from detector.evaluation.matching import FALSE_ALARM
from detector.evaluation.outcomes import NEVER_FOUND, Outcomes
from detector.evaluation.whole_images import Evaluator
from detector.geometry.boxes import areas, sizes
from detector.geometry.overlap import find_overlaps
from detector.reporting.report.cards import Card, Outline, Reason

_NEAR_IOU = 0.1  # under this, a box is on background
_SHIFTED_IOU = 0.3  # under this, a box of like size is on a neighbour rather than badly placed
_NESTED = 0.7  # the share of the smaller of two boxes that lies inside the other
_OUTRANKED = 5  # an object's own box is good unless a false positive scores this many times as much
_TWICE_IOU = 0.7, 0.9  # of two annotations of one object: with the same label, and with another
_EDGE = 2  # pixels
_WHOLE = 0.8  # an object at the edge with less than this share of the usual extent is cut off
_FAIR_SCORE = 0.1  # from here up, a threshold is the nearer remedy for an object that is cut off

ANNOTATED_TWICE, WRONG_LABEL, CUT_OFF = "annotated twice", "wrong label", "cut off"
TOO_SMALL, TOO_LARGE, BADLY_PLACED = "too small", "too large", "badly placed"
SUPPRESSED, NOT_PROPOSED = "suppressed", "not proposed"
LOW_SCORE, NEVER_FOUND_CAUSE = "low score", "never found"
DUPLICATE, BACKGROUND, NEGATIVE_CROP = "duplicate", "background", "negative crop"

_RELABEL = "Correct the annotation if it is wrong; if not, train on more of both, or merge them."
MISS_ADVICE = {  # in the order in which the causes are tried
    ANNOTATED_TWICE: "Found, but it has two annotations. Delete one.",
    WRONG_LABEL: f"Found as another label. {_RELABEL}",
    CUT_OFF: "The image's edge hides part of it. Bring it wholly into view.",
    TOO_SMALL: "Below the sizes that are scanned. The --min-size on its card finds it.",
    TOO_LARGE: "Above the sizes that are scanned. The --max-size on its card finds it.",
    BADLY_PLACED: "Found, but the box is off. Check the annotation, or accept a lower --iou.",
    SUPPRESSED: "Non-maximum suppression took it for its neighbour. Train on images as crowded.",
    NOT_PROPOSED: "The classifier accepts it, but the first stage does not. --exhaustive finds it.",
    LOW_SCORE: "A threshold under its score finds it.",
    NEVER_FOUND_CAUSE: "No threshold finds it. Train on more objects like it.",
}
CROP_ADVICE = {
    NOT_PROPOSED: "The classifier accepts it, but the first stage does not. Train on more like it.",
    LOW_SCORE: MISS_ADVICE[LOW_SCORE],
}
FALSE_POSITIVE_ADVICE = {
    WRONG_LABEL: f"On an object of another label. {_RELABEL}",
    BADLY_PLACED: "On an object, but off target. Check the annotation, or accept a lower --iou.",
    DUPLICATE: "A second box on one object. If there are two objects, annotate the other.",
    BACKGROUND: "On nothing that is annotated. If it is an object, annotate it; if not, train on "
    "images like it.",
    NEGATIVE_CROP: "If it shows the object, move it to the positives; if not, train on it.",
}


class ImageMistakes:
    """The cards of one image's mistakes."""

    def __init__(
        self,
        evaluator: Evaluator,
        sample: Sample,
        matched: Outcomes,
        usual_sizes: Mapping[str, np.ndarray],
    ) -> None:
        self._evaluator, self._sample, self._matched = evaluator, sample, matched
        self._truth, self._scores = evaluator.truth(sample), matched.object_scores(sample)
        self._usual_sizes = usual_sizes
        self._beneath: dict[int, tuple[int, Reason]] = {}  # a false positive's object, and why
        self._above: dict[int, dict[str, int]] = defaultdict(dict)  # each label's best on an object
        self._assign_false_positives()
        self._twins = self._find_twins()

    def annotation(self, row: int) -> Outline:
        label = self._sample.labels[row]
        return Outline(self._truth[row], label, is_scored=label in self._evaluator.thresholds)

    def detection(self, row: int) -> Outline:
        return Outline(self._matched.boxes[row], self._label(row), float(self._matched.scores[row]))

    def false_positive(self, row: int) -> Card:
        label, score = self._label(row), float(self._matched.scores[row])
        box, reason = self._beneath.get(row, (None, Reason(BACKGROUND, label)))
        outlines = [self.detection(row)] + ([] if box is None else [self.annotation(box)])
        return Card(self._sample, label, score, outlines, [reason])

    def miss(self, row: int, from_scan: Sequence[Reason] = ()) -> Card:
        """Make an object's card. `from_scan` has the reasons that only the model can show."""
        label, score = self._sample.labels[row], float(self._scores[row])
        reasons = [
            *from_scan,
            Reason(NEVER_FOUND_CAUSE if score == NEVER_FOUND else LOW_SCORE, label),
        ]
        outlines = [self.annotation(row), *map(self.detection, self._above[row].values())]
        outlines += map(self.detection, np.flatnonzero(self._matched.claims == row).tolist())
        for name, at in self._above[row].items():
            reason = self._beneath[at][1]._replace(score=self._matched.scores[at])
            reasons.append(reason if name == label else reason._replace(detail=f"found as {name}"))
        if (twin := self._twins.get(row)) is not None:
            other = self._sample.labels[twin]
            detail = "" if other == label else f"also as {other}"
            reasons.append(Reason(ANNOTATED_TWICE, other, self._scores[twin], detail))
            outlines.append(self.annotation(twin))
        if any(reason.cause == SUPPRESSED for reason in from_scan):
            neighbours = find_overlaps(self._truth[[row]], self._matched.boxes)
            outlines += map(self.detection, neighbours.second[neighbours.iou >= _NEAR_IOU].tolist())
        if score < _FAIR_SCORE and self._is_cut_off(row):
            reasons.append(Reason(CUT_OFF, label))
        reasons.sort(key=lambda reason: list(MISS_ADVICE).index(reason.cause))
        return Card(self._sample, label, score, outlines, reasons, row)

    def _assign_false_positives(self) -> None:
        """Give each to the object that it overlaps most, unless it only lies beside that."""
        least, rows = self._evaluator.iou, np.flatnonzero(self._matched.outcomes == FALSE_ALARM)
        boxes = self._matched.boxes[rows]
        pairs = find_overlaps(boxes, self._truth)
        closest = pairs.largest(pairs.iou, len(rows)).clip(min(_NEAR_IOU, least))
        covered = pairs.inside * areas(boxes)[pairs.first] / areas(self._truth)[pairs.second]
        is_nested = np.maximum(pairs.inside, covered) >= _NESTED
        for pair in np.flatnonzero(pairs.iou >= closest[pairs.first]):
            row, box, iou = rows[pairs.first[pair]], pairs.second[pair], pairs.iou[pair]
            label, true_label = self._label(row), self._sample.labels[box]
            has_own_box = self._scores[box] * _OUTRANKED >= self._matched.scores[row]
            if label != true_label:
                cause, detail = WRONG_LABEL if iou >= least else None, f"on {true_label}"
            elif has_own_box:
                cause, detail = DUPLICATE if iou >= least or is_nested[pair] else None, ""
            else:
                is_on = iou >= _SHIFTED_IOU or is_nested[pair]
                cause, detail = BADLY_PLACED if is_on else None, f"IoU {np.floor(100 * iou) / 100}"
            if cause:
                self._beneath[row] = box, Reason(cause, label, detail=detail)
            if cause in (WRONG_LABEL, BADLY_PLACED):
                self._above[box].setdefault(label, row)  # the best comes first

    def _find_twins(self) -> dict[int, int]:
        """For each annotation that nearly repeats one with a better detection, return that one."""
        pairs, labels = find_overlaps(self._truth, self._truth), np.array(self._sample.labels)
        needed = np.where(labels[pairs.first] == labels[pairs.second], *_TWICE_IOU)
        is_twin = (pairs.iou >= needed) & (self._scores[pairs.second] > self._scores[pairs.first])
        return dict(zip(pairs.first[is_twin].tolist(), pairs.second[is_twin].tolist(), strict=True))

    def _is_cut_off(self, row: int) -> bool:
        """Tell whether it is short across an edge that it touches, for its label or its length."""
        box, usual = self._sample.boxes[row], self._usual_sizes.get(self._sample.labels[row])
        whole = np.inf if usual is None else usual * np.maximum(sizes(box) / usual, 1)[::-1]
        return bool((_touches_edge(box, self._sample.size) & (sizes(box) < _WHOLE * whole)).any())

    def _label(self, row: int) -> str:
        return self._evaluator.labels[self._matched.labels[row]]


def measure_usual_sizes(samples: Sequence[Sample]) -> dict[str, np.ndarray]:
    """Return each label's median width and height, of the objects that are clear of the edges."""
    whole = defaultdict(list)
    for sample in samples:
        is_clear = ~_touches_edge(sample.boxes, sample.size).any(axis=1)
        for row in np.flatnonzero(is_clear):
            whole[sample.labels[row]].append(sizes(sample.boxes[row]))
    return {label: np.median(each, axis=0) for label, each in whole.items()}


def _touches_edge(boxes: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Return whether each box reaches the image's left or right edge, and its top or bottom."""
    return (boxes[..., :2] <= _EDGE) | (boxes[..., 2:] >= np.subtract(size, _EDGE))
