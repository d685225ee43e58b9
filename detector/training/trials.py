"""Try recipes on held-out images, and keep the best."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from detector.boxes import iou
from detector.evaluation.average_precision import average_precision
from detector.evaluation.matching import FALSE_ALARM, IGNORED, match
from detector.model.parts import Calibration, SizePrior
from detector.runtime.threads import share
from detector.scanning.rescoring import Candidates
from detector.scanning.suppression import merge
from detector.training.calibration import PRIOR, calibrate
from detector.training.classifiers import fit_classifier
from detector.training.examples import Examples
from detector.training.holdout import Fold, Shortlist
from detector.training.learner import Learner, Recipe
from detector.training.target import Target

_CLEAR_GAIN = 0.01  # in merit, plus the worth of half an object, for a change to be made
_SIZE_PRIORS = list(product((0, 0.15, 0.3), (0.02, 0.05, 0.1)))  # pull and penalty


@dataclass(frozen=True, eq=False)
class Outcome:
    """What one recipe made of the held-out images."""

    target: Target
    recipe: Recipe
    shortlists: list[Shortlist]
    screened: list[np.ndarray]  # for each shortlist: the screen's decisions,
    decisions: list[np.ndarray]  # the classifier's,
    boxes: list[np.ndarray]  # and the fitted boxes

    def candidates(self, image: int, calibration: Calibration, cut: float) -> Candidates:
        decisions, passed = self.decisions[image], self.screened[image] >= cut
        templates = np.zeros(len(decisions), np.int64)
        return Candidates(
            templates, self.boxes[image], calibration.score(decisions), decisions, passed
        )

    @cached_property
    def _truths(self) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Each image's boxes of this label, which of them are the target's, and ignored regions."""
        samples = [each.source.sample for each in self.shortlists]
        boxes = [self.target.labelled(sample) for sample in samples]
        pairs = zip(boxes, samples, strict=True)
        return [(each, self.target.owns(each), self.target.ignored(s)) for each, s in pairs]

    @cached_property
    def _found(self) -> list[Candidates]:
        return [
            merge(
                self.candidates(image, PRIOR, -1.0),
                [0],
                [self.target.overlap],
                0,
                each.source.sample.size,
            )
            for image, each in enumerate(self.shortlists)
        ]

    @property
    def objects(self) -> int:
        return sum(int(owned.sum()) for _, owned, _ in self._truths)

    def judged(self, least_iou: float) -> tuple[np.ndarray, np.ndarray]:
        """The decision of each detection, and whether it is right."""
        decisions, correct = [np.empty(0)], [np.empty(0, bool)]
        for found, (truth, owned, ignored) in zip(self._found, self._truths, strict=True):
            claims = match(found.boxes, truth, ignored, least_iou)
            counts = (claims != IGNORED) & ~np.isin(claims, np.flatnonzero(~owned))
            decisions.append(found.decisions[counts])
            correct.append(claims[counts] != FALSE_ALARM)
        return np.concatenate(decisions), np.concatenate(correct)

    @cached_property
    def calibration(self) -> Calibration:
        return calibrate(*self.judged(0.5))

    @cached_property
    def merit(self) -> float:
        """AP50 and AP75, with an F1 of soft counts, which still tells perfect recipes apart."""
        if not self.objects:
            return 0.0
        decisions, correct = self.judged(0.5)
        chances = self.calibration.score(decisions)
        soft_f1 = 2 * chances[correct].sum() / (chances.sum() + self.objects)
        ap50 = average_precision(decisions, correct, self.objects)
        ap75 = average_precision(*self.judged(0.75), self.objects)
        return 0.5 * ap50 + 0.25 * ap75 + 0.25 * soft_f1

    def screened_objects(self, least_score: float) -> list[float]:
        """For each object that the classifier accepts, the highest cut that would keep it."""
        cuts = []
        for image, (truth, owned, _) in enumerate(self._truths):
            accepted = self.calibration.score(self.decisions[image]) >= least_score
            on_object = (iou(truth[owned], self.boxes[image]) >= 0.5) & accepted
            cuts += [self.screened[image][row].max() for row in on_object if row.any()]
        return cuts

    def mistakes(self, most: int) -> Examples:
        """Background that the classifier did not clearly reject: the hardest negatives of all."""
        parts, strengths = [], []
        for each, decisions in zip(self.shortlists, self.decisions, strict=True):
            wrong = (decisions > -1) & self.target.is_background(each.boxes, each.source.sample)
            parts.append(Examples.of(each.source, each.vectors[wrong]))
            strengths.append(decisions[wrong])
        return Examples.joined(parts)[np.argsort(-np.concatenate(strengths), kind="stable")[:most]]


def choose(learner: Learner, folds: Sequence[Fold], jobs: int | None) -> Outcome:
    """Try one change at a time, keeping each that clearly helps."""
    best = _try(learner, learner.recipe, folds, jobs)
    for change in learner.alternatives:
        recipe = best.recipe._replace(**change)  # type: ignore[arg-type]
        if "fit_boxes" in change:
            rival = replace(best, recipe=recipe, boxes=[each.boxes for each in best.shortlists])
        else:
            rival = _try(learner, recipe, folds, jobs, boxes=best.boxes)
        best = _better(best, rival)
    if (usual := learner.target.usual) and best.shortlists:
        priors = (replace(usual, pull=pull, penalty=penalty) for pull, penalty in _SIZE_PRIORS)
        best = _better(best, max((_with_prior(best, p) for p in priors), key=lambda o: o.merit), 0)
    return best


def _better(best: Outcome, rival: Outcome, gain: float = _CLEAR_GAIN) -> Outcome:
    return rival if rival.merit > best.merit + gain + 0.5 / max(best.objects, 1) else best


def _with_prior(outcome: Outcome, prior: SizePrior) -> Outcome:
    moved = list(map(prior.apply, outcome.boxes, outcome.decisions))
    boxes, decisions = ([image[k] for image in moved] for k in range(2))
    recipe = outcome.recipe._replace(size_prior=prior)
    return replace(outcome, recipe=recipe, boxes=boxes, decisions=decisions)


def _try(
    learner: Learner,
    recipe: Recipe,
    folds: Sequence[Fold],
    jobs: int | None,
    boxes: list[np.ndarray] | None = None,
) -> Outcome:
    """Fit without each fold, and score its windows. Given `boxes` spare fitting those again."""
    mask = learner.window(recipe.features).mask

    def run(fold: Fold) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        vectors = np.concatenate([each.vectors for each in fold.shortlists]) & mask
        placed = np.concatenate([each.boxes for each in fold.shortlists])
        decisions = screened = fold.screens[recipe.features].decide(vectors)
        if recipe.classifier != "linear":
            rows, signs, _ = learner.table(recipe, fold.number)
            classifier = fit_classifier(recipe.classifier, rows, signs, learner.settings, jobs)
            parts = np.array_split(vectors, len(vectors) // 512 + 1)
            decisions = np.concatenate(share(classifier.decide, parts, jobs))
        if boxes is None and (box_fit := learner.box_fit(recipe, fold.number)):
            placed = box_fit.apply(vectors, placed)
        ends = np.cumsum([len(each.boxes) for each in fold.shortlists])[:-1]
        return list(
            zip(*(np.split(column, ends) for column in (screened, decisions, placed)), strict=True)
        )

    images = [image for results in share(run, folds, jobs) for image in results]
    screened, decisions, fitted = ([image[k] for image in images] for k in range(3))
    shortlists = [each for fold in folds for each in fold.shortlists]
    return Outcome(learner.target, recipe, shortlists, screened, decisions, boxes or fitted)
