"""The windows of held-out images that a screen, fitted without them, finds most promising."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from detector.detection.screening import Hits, Search, screen
from detector.features.placed import fitted_boxes, place
from detector.geometry.boxes import as_boxes
from detector.model.parts import Screen
from detector.runtime.cluster import map_on_cluster
from detector.runtime.progress import track
from detector.runtime.threads import map_on_threads
from detector.training.calibration import SLACK
from detector.training.learner import Features, Learner
from detector.training.sources import FOLDS, Kind, Source
from detector.training.target import Target

ENOUGH_OBJECTS = 250  # further folds are held out until they have this many
_MOST_OBJECTS = 1500  # in the scenes of one fold; the rest of them are not scanned
_MOST_CROPS = 5000
_DEEPEST = -1.6
_WINDOWS_PER_IMAGE = 40
_WINDOWS_PER_OBJECT = 20


class Windows(NamedTuple):
    vectors: np.ndarray
    boxes: np.ndarray
    scanned: int  # how many windows of background they were picked from


@dataclass(frozen=True, eq=False)
class Fold:
    number: int
    screens: dict[Features, Screen]  # fitted to the other folds
    shortlists: dict[Source, Windows]


class _Request(NamedTuple):
    """What one learner wants of the images of one fold."""

    target: Target
    searches: list[Search]
    sources: set[int]


def hold_out(learners: Sequence[Learner], sources: Sequence[Source]) -> dict[Learner, list[Fold]]:
    """For each learner, as many folds as it needs. It may get none, if the images are very few."""
    tasks = [(learner, fold) for learner in learners for fold in _folds_for(learner, sources)]
    screens = map_on_threads(lambda task: _screens_without(*task), tasks)
    requests = [_request(*task, each, sources) for task, each in zip(tasks, screens, strict=True)]
    held = [each for each in sources if any(each.index in asked.sources for asked in requests)]
    results = map_on_cluster(partial(_shortlists, requests), held)
    found = dict(zip(held, track(results, "Holding out", len(held)), strict=True))
    folds: dict[Learner, list[Fold]] = {learner: [] for learner in learners}
    for which, (learner, number) in enumerate(tasks):
        own = {source: lists[which] for source, lists in found.items() if which in lists}
        folds[learner].append(Fold(number, screens[which], own))
    return folds


def _folds_for(learner: Learner, sources: Sequence[Source]) -> list[int]:
    """The first few folds; but where there are many, only those that hold the label."""
    counts: dict[int, int] = {}
    for source in sources:
        if source.kind is not Kind.MOSAIC:
            objects = source.sample.labels.count(learner.target.label)
            counts[source.fold] = counts.get(source.fold, 0) + objects
    chosen: list[int] = []
    for fold in sorted(counts, key=lambda fold: (not counts[fold], fold))[:FOLDS]:
        rest = (each.folds != fold for each in (learner.positives, learner.negatives))
        if all(map(np.any, rest)) and sum(counts[each] for each in chosen) < ENOUGH_OBJECTS:
            chosen.append(fold)
    return chosen


def _screens_without(learner: Learner, fold: int) -> dict[Features, Screen]:
    recipes = [learner.recipe._replace(features=features) for features in learner.feature_sets]
    return {recipe.features: learner.screen(recipe, fold) for recipe in recipes}


def _request(
    learner: Learner, fold: int, screens: dict[Features, Screen], sources: Sequence[Source]
) -> _Request:
    crops = [each.index for each in sources if each.fold == fold and each.kind is Kind.CROP]
    wanted, objects = set(crops[:: len(crops) // _MOST_CROPS + 1]), 0
    for source in sources:
        if source.fold == fold and source.kind is Kind.SCENE and objects < _MOST_OBJECTS:
            wanted.add(source.index)
            objects += source.sample.labels.count(learner.target.label)
    slack = math.inf if crops else SLACK  # crops are judged per window, so every window counts
    searches = [learner.search_with(*pair, _DEEPEST, slack) for pair in screens.items()]
    return _Request(learner.target, searches, wanted)


def _shortlists(requests: Sequence[_Request], source: Source) -> dict[int, Windows]:
    """One image's windows, by the number of each request that asks for them."""
    asking = {which: each for which, each in enumerate(requests) if source.index in each.sources}
    pyramid = source.pyramid(each.target.window for each in asking.values())
    sample, found = source.sample, {}
    if source.kind is Kind.CROP:
        for which, (target, _, _) in asking.items():
            vectors = place(
                pyramid, target.window, fitted_boxes(target.window, sample.boxes), crop=True
            )
            found[which] = Windows(vectors, sample.boxes, int(target.label not in sample.labels))
        return found
    parts: dict[int, list[Windows]] = {which: [] for which in asking}
    for batch in screen(pyramid, [s for each in asking.values() for s in each.searches]):
        results = iter(batch)
        for which, (target, searches, _) in asking.items():
            count = _WINDOWS_PER_IMAGE + _WINDOWS_PER_OBJECT * len(target.labelled(sample))
            hits = Hits.union([next(results).best(count) for _ in searches])
            parts[which].append(Windows(hits.vectors(target.window), hits.boxes(), hits.scanned))
    return {which: joined(parts[which], each.target) for which, each in asking.items()}


def joined(parts: Sequence[Windows], target: Target) -> Windows:
    none = Windows(np.empty((0, target.window.length), np.uint8), as_boxes(), 0)
    vectors, boxes, scanned = zip(none, *parts, strict=True)
    return Windows(np.concatenate(vectors), np.concatenate(boxes), sum(scanned))
