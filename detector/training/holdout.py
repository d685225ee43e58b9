"""The windows of held-out images that a screen, fitted without them, finds most promising."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from detector.features.placed import fitted_boxes, place
from detector.model.parts import Screen
from detector.runtime.cluster import spread
from detector.runtime.progress import track
from detector.runtime.threads import share
from detector.scanning.screening import Hits, Search, screen
from detector.training.calibration import SLACK
from detector.training.learner import Features, Learner
from detector.training.sources import FOLDS, Kind, Source
from detector.training.target import Target

ENOUGH_OBJECTS = 250  # further folds are held out until they have this many
_MOST_CROPS = 5000
_DEEPEST = -1.6
_WINDOWS = 40  # kept from each image, and half as many again for each of its objects


@dataclass(frozen=True, eq=False)
class Shortlist:
    """The windows of one image."""

    source: Source
    vectors: np.ndarray
    boxes: np.ndarray
    scanned: int


@dataclass(frozen=True, eq=False)
class Fold:
    number: int
    screens: dict[Features, Screen]  # fitted to the other folds
    shortlists: list[Shortlist]


def hold_out(
    learners: Sequence[Learner], sources: Sequence[Source], jobs: int | None
) -> dict[Learner, list[Fold]]:
    """For each learner, as many folds as it needs. It may get none, if the images are very few."""
    tasks = [(learner, fold) for learner in learners for fold in _folds_for(learner, sources)]
    folds = share(lambda task: _begin(*task), tasks, jobs)
    asked: dict[int, list[tuple[Target, list[Search]]]] = {}
    answered: dict[int, list[Fold]] = {}
    for (learner, number), fold in zip(tasks, folds, strict=True):
        searches = [learner.search(*pair, _DEEPEST, SLACK) for pair in fold.screens.items()]
        asked.setdefault(number, []).append((learner.target, searches))
        answered.setdefault(number, []).append(fold)
    held = [source for source in sources if source.fold in asked]
    crops = [source for source in held if source.kind is Kind.CROP]
    held = [s for s in held if s.kind is Kind.SCENE] + crops[:: len(crops) // _MOST_CROPS + 1]
    results = track(spread(partial(_shortlist, asked), held, jobs), "Holding out", len(held))
    for shortlists, source in zip(results, held, strict=True):
        for fold, found in zip(answered[source.fold], shortlists, strict=True):
            fold.shortlists.append(Shortlist(source, *found))
    return {
        learner: [fold for (owner, _), fold in zip(tasks, folds, strict=True) if owner is learner]
        for learner in learners
    }


def _folds_for(learner: Learner, sources: Sequence[Source]) -> list[int]:
    chosen, objects = [], 0
    for fold in range(FOLDS):
        inside = [s.sample for s in sources if s.fold == fold and s.kind is not Kind.MOSAIC]
        can_learn = all(
            (each.folds != fold).any() for each in (learner.positives, learner.negatives)
        )
        if inside and can_learn and objects < ENOUGH_OBJECTS:
            chosen.append(fold)
            objects += sum(sample.labels.count(learner.target.label) for sample in inside)
    return chosen


def _begin(learner: Learner, fold: int) -> Fold:
    recipes = [learner.recipe._replace(features=features) for features in learner.feature_sets]
    return Fold(fold, {recipe.features: learner.screen(recipe, fold) for recipe in recipes}, [])


def _shortlist(
    asked: dict[int, list[tuple[Target, list[Search]]]], source: Source
) -> list[tuple[np.ndarray, np.ndarray, int]]:
    wanted, sample = asked[source.fold], source.sample
    pyramid = source.pyramid(any("colour" in target.window.features for target, _ in wanted))
    if source.kind is Kind.CROP:
        window = wanted[0][0].window
        vectors = place(pyramid, window, fitted_boxes(window, sample.boxes), crop=True)
        return [(vectors, sample.boxes, int(sample.labels != (wanted[0][0].label,)))]
    parts: list[list[tuple[np.ndarray, np.ndarray, int]]] = [
        [(np.empty((0, target.window.length), np.uint8), np.empty((0, 4)), 0)]
        for target, _ in wanted
    ]
    for batch in screen(pyramid, [search for _, searches in wanted for search in searches], jobs=1):
        remaining = iter(batch)
        for (target, searches), found in zip(wanted, parts, strict=True):
            count = _WINDOWS + _WINDOWS // 2 * len(target.labelled(sample))
            hits = Hits.union([next(remaining).best(count) for _ in searches])
            found.append((hits.vectors(target.window), hits.boxes(), hits.scanned))
    columns = (zip(*found, strict=True) for found in parts)
    return [(np.concatenate(v), np.concatenate(b), sum(n)) for v, b, n in columns]
