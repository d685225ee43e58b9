"""Why an object was missed, and what a false alarm lies on."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from detector.datasets.sample import Sample
from detector.detection.detector import configure_templates
from detector.detection.forward import forward, score_boxes
from detector.detection.suppression import suppress
from detector.evaluation.matching import FALSE_ALARM
from detector.evaluation.outcomes import NEVER_FOUND, Outcomes
from detector.evaluation.whole_images import Evaluator
from detector.features.pyramid import Pyramid
from detector.geometry.overlap import find_overlaps
from detector.model.template import Candidates, Template
from detector.reporting.report.cards import Card, Outline, Reason

NEAR_IOU = 0.1  # from here up, a box is on an object rather than on background
_FAIR_IOU = 0.5  # a window so close shows that the generator saw the object, whatever IoU is asked
_MOST_PLACED = 256  # windows on the objects of one label in one image

TOO_SMALL, TOO_LARGE = "too small", "too large"
WRONG_LABEL, BADLY_PLACED = "wrong label", "badly placed"
SUPPRESSED, SCREENED_OUT = "suppressed", "screened out"
LOW_SCORE, NEVER_SEEN = "low score", "never found"
ADVICE = {  # for the causes of a miss, in the order in which they are tried
    WRONG_LABEL: "Found as another label. Add examples of both, or merge them.",
    BADLY_PLACED: "Found, but the box is off. Draw training boxes alike.",
    TOO_SMALL: "Below the sizes that are scanned, which --min-size sets.",
    TOO_LARGE: "Above the sizes that are scanned, which --max-size sets.",
    SUPPRESSED: "Lost to a stronger neighbour. Train on images as crowded.",
    SCREENED_OUT: "The classifier accepts it, but the first stage does not. Train on more like it.",
    LOW_SCORE: "A threshold as low as its score finds it.",
    NEVER_SEEN: "No threshold finds it. Train on more objects like it.",
}


class ImageMistakes:
    """The cards of one image's mistakes."""

    def __init__(self, evaluator: Evaluator, sample: Sample, matched: Outcomes) -> None:
        self._evaluator, self._sample, self._matched = evaluator, sample, matched
        self._truth, self._scores = evaluator.truth(sample), matched.object_scores(sample)
        alarms = np.flatnonzero(matched.outcomes == FALSE_ALARM)
        pairs = find_overlaps(matched.boxes[alarms], self._truth)
        closest = pairs.largest(pairs.iou, len(alarms)).clip(min(NEAR_IOU, evaluator.iou))
        # A false alarm belongs to the object that it overlaps most, and explains no other.
        self._under: dict[int, tuple[str, int]] = {}
        self._alarms_on: dict[int, dict[str, int]] = defaultdict(dict)
        for pair in np.flatnonzero(pairs.iou >= closest[pairs.first]):
            row, mark = alarms[pairs.first[pair]], pairs.second[pair]
            label, is_close = self._label(row), pairs.iou[pair] >= evaluator.iou
            if label == sample.labels[mark]:
                self._under[row] = "duplicate" if is_close else BADLY_PLACED, mark
            elif is_close:
                self._under[row] = f"on {sample.labels[mark]}", mark
            if row in self._under:
                self._alarms_on[mark].setdefault(label, row)  # the best comes first

    def mark(self, row: int) -> Outline:
        label = self._sample.labels[row]
        return Outline(self._truth[row], label, is_scored=label in self._evaluator.labels)

    def detection(self, row: int) -> Outline:
        return Outline(self._matched.boxes[row], self._label(row), float(self._matched.scores[row]))

    def alarm(self, row: int) -> Card:
        label, (cause, mark) = self._label(row), self._under.get(row, ("background", None))
        outlines = [self.detection(row)] + ([] if mark is None else [self.mark(mark)])
        score = float(self._matched.scores[row])
        return Card(self._sample, label, score, outlines, [Reason(cause, label)])

    def miss(self, row: int, scanned: Sequence[Reason] = ()) -> Card:
        """`scanned` is what `scan_again` found on it."""
        label, score = self._sample.labels[row], float(self._scores[row])
        alarms = sorted(self._alarms_on[row].items(), key=lambda pair: pair[0] == label)
        reasons = [
            Reason(BADLY_PLACED if name == label else WRONG_LABEL, name, self._matched.scores[at])
            for name, at in alarms
        ]
        if score != NEVER_FOUND:
            reasons += [*scanned, Reason(LOW_SCORE, label)]
        elif cause := self._size_cause(row):
            reasons.append(Reason(cause, label))
        else:
            reasons += [*scanned, Reason(NEVER_SEEN, label)]
        outlines = [self.mark(row), *(self.detection(at) for _, at in alarms)]
        return Card(self._sample, label, score, outlines, reasons)

    def scan_again(self, rows: Sequence[int]) -> dict[int, list[Reason]]:
        """For these objects, the reasons that only the windows before suppression show."""
        reasons: dict[int, list[Reason]] = defaultdict(list)
        if not rows:
            return reasons
        pyramid = Pyramid(self._sample.pixels(self._evaluator.detector.model.needs_colour))
        candidates = forward(pyramid, self._templates)
        scanned = list(zip(self._templates, candidates, strict=True))
        surviving = np.maximum(self._scores, self._unrefined_scores(candidates))
        least = self._evaluator.iou
        for label in {self._sample.labels[row] for row in rows}:
            own = [row for row in rows if self._sample.labels[row] == label]
            found = [(template, each) for template, each in scanned if template.label == label]
            best = np.max([self._best_on(own, *pair, least) for pair in found], axis=0)
            for row, score in zip(own, best, strict=True):
                if score > surviving[row]:
                    reasons[row].append(Reason(SUPPRESSED, label, score))
            passed = [
                self._best_on(own, t, each[each.passed], min(least, _FAIR_IOU)) for t, each in found
            ]
            unpassed = np.compress(np.max(passed, axis=0) == 0, own)[:_MOST_PLACED]
            if len(unpassed) and not self._evaluator.exhaustive:
                placed = np.max([self._placed(pyramid, t, unpassed) for t, _ in found], axis=0)
                for row, score in zip(unpassed, placed, strict=True):
                    reasons[row].append(Reason(SCREENED_OUT, label, score))
        return reasons

    @property
    def _templates(self) -> tuple[Template, ...]:
        each = self._evaluator
        return configure_templates(
            each.detector.model, True, each.min_size, each.max_size, each.exhaustive
        )

    def _unrefined_scores(self, candidates: Sequence[Candidates]) -> np.ndarray:
        """Return each object's score after suppression. What a refiner then takes is not that."""
        evaluator, sample = self._evaluator, self._sample
        most_iou = evaluator.detector.model.cross_class_iou
        found = suppress(candidates, self._templates, 0, most_iou, sample.size)
        found = found[np.isin(found.labels, evaluator.labels)]
        return evaluator.match_detections(found, sample).object_scores(sample)

    def _label(self, row: int) -> str:
        return self._evaluator.labels[self._matched.labels[row]]

    def _size_cause(self, row: int) -> str | None:
        label, box = self._sample.labels[row], self._truth[[row]]
        own = [each.generator for each in self._templates if each.label == label]
        if any(each.reaches(box, each.size_tolerance)[0] for each in own):
            return None
        are_smaller = {bool(each.heights(box)[0] < each.min_size) for each in own}
        return None if len(are_smaller) > 1 else TOO_SMALL if are_smaller.pop() else TOO_LARGE

    def _best_on(
        self, rows: Sequence[int], template: Template, found: Candidates, least_iou: float
    ) -> np.ndarray:
        boxes = (
            found.boxes
            if self._evaluator.oriented
            else template.generator.upright_boxes(found.boxes)
        )
        pairs = find_overlaps(self._truth[rows], boxes)
        return pairs.largest(found.scores[pairs.second] * (pairs.iou >= least_iou), len(rows))

    def _placed(self, pyramid: Pyramid, template: Template, rows: np.ndarray) -> np.ndarray:
        """Return the scores of windows laid on the objects, as if none were pruned."""
        boxes = self._sample.outlines if template.generator.reports_angles else self._sample.boxes
        return score_boxes(pyramid, template.exhaustive(), boxes[rows]).scores
