"""Try recipes on held-out images, and keep the best."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from detector.runtime.threads import map_on_threads
from detector.training.classifiers import emphasis_of, fit_classifier
from detector.training.holdout import Fold, joined
from detector.training.learner import Learner, Recipe
from detector.training.outcome import Outcome, Scored

_CLEAR_GAIN = 0.01  # in merit, plus the worth of half an object, for a change to be made
_MANY_EXAMPLES = 16_000  # each such fit fills a kernel cache, so they take turns with the threads
_SIZE_PRIORS = list(product((0, 0.15, 0.3), (0.02, 0.05, 0.1)))  # pull and penalty


def choose(learner: Learner, folds: Sequence[Fold]) -> Outcome:
    """Try one change at a time, keeping each that clearly helps."""
    best = _placed(learner, _scored(learner, learner.recipe, folds))
    for change in learner.alternatives:
        recipe = best.recipe._replace(**change)
        if "fit_boxes" in change:
            rival = _placed(learner, replace(best, recipe=recipe))
        else:  # fitting boxes is slow, so a rival borrows them until it wins
            rival = _with_boxes(_scored(learner, recipe, folds), [i.boxes for i in best.images])
        if _beats(rival, best, _CLEAR_GAIN):
            best = _placed(learner, rival)
    if usual := learner.target.usual_size:
        priors = (replace(usual, pull=pull, penalty=penalty) for pull, penalty in _SIZE_PRIORS)
        rival = max(map(best.with_prior, priors), key=lambda outcome: outcome.merit)
        best = rival if _beats(rival, best, 0) else best
    return best


def _beats(rival: Outcome, best: Outcome, gain: float) -> bool:
    return rival.merit > best.merit + gain + 0.5 / max(best.objects, 1)


def _scored(learner: Learner, recipe: Recipe, folds: Sequence[Fold]) -> Outcome:
    """Fit the screen and the classifier without each fold, and score its windows."""
    window = learner.window(recipe.features)

    def score(fold: Fold) -> list[Scored]:
        shortlists = list(fold.shortlists.values())
        vectors = joined(shortlists, learner.target).vectors & window.mask
        screen = fold.screens[recipe.features]
        if recipe.mirror != learner.recipe.mirror:
            screen = learner.screen(recipe, fold.number)
        decisions = screened = screen.decide(vectors)
        if recipe.classifier != "linear":
            rows, signs, _ = learner.table(recipe, fold.number)
            emphasis, settings = emphasis_of(window, screen), learner.settings
            classifier = fit_classifier(recipe.classifier, rows, signs, emphasis, settings)
            parts = np.array_split(vectors, len(vectors) // 512 + 1)
            decisions = np.concatenate(map_on_threads(classifier.decide, parts))
        ends = np.cumsum([len(each.boxes) for each in shortlists])[:-1]
        columns = np.split(screened, ends), np.split(decisions, ends), (s.boxes for s in shortlists)
        return list(map(Scored, fold.shortlists, shortlists, *columns))

    at_once = 1 if len(learner.positives) + len(learner.negatives) > _MANY_EXAMPLES else None
    images = tuple(image for scored in map_on_threads(score, folds, at_once) for image in scored)
    return Outcome(learner.target, recipe, images)


def _placed(learner: Learner, outcome: Outcome) -> Outcome:
    """With the boxes that its own recipe gives, fitted without each image's fold."""
    numbers = sorted({image.source.fold for image in outcome.images})
    fits = map_on_threads(lambda number: learner.box_fit(outcome.recipe, number), numbers)
    boxes = []
    for source, windows, *_ in outcome.images:
        fit = fits[numbers.index(source.fold)]
        boxes.append(fit.apply(windows.vectors, windows.boxes) if fit else windows.boxes)
    return _with_boxes(outcome, boxes)


def _with_boxes(outcome: Outcome, boxes: Sequence[np.ndarray]) -> Outcome:
    pairs = zip(outcome.images, boxes, strict=True)
    return replace(outcome, images=tuple(image._replace(boxes=own) for image, own in pairs))
