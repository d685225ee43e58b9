"""Scan the training images with the screens, and keep the windows that teach the most."""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from detector.detection.screening import Hits, Search, screen
from detector.features.placed import fitted_boxes
from detector.geometry.overlap import nearest
from detector.geometry.suppression import Overlap, strongest
from detector.runtime.cluster import map_on_cluster
from detector.runtime.progress import track
from detector.runtime.threads import map_on_threads
from detector.training.examples import Examples
from detector.training.learner import Learner
from detector.training.sources import Kind, Source
from detector.training.target import Target

MARGIN = -1.0  # a negative above this would be a support vector
WELL_PLACED = 0.7  # IoU with an object's ideal window, for a scanned window to be a positive
_DISTINCT = Overlap(iou=0.6, cover=1.0)
_FEWEST = 5  # negatives that an image may give in a round, however many images there are


class Dig(NamedTuple):
    """One screen's share of the work on each image."""

    target: Target
    search: Search
    negatives: int
    realign: float  # the chance that an object gives a positive


def refit_screens(learners: Sequence[Learner]) -> None:
    tasks = [(learner, features) for learner in learners for features in learner.feature_sets]
    screens = map_on_threads(lambda t: t[0].screen(t[0].recipe._replace(features=t[1])), tasks)
    for (learner, features), fitted in zip(tasks, screens, strict=True):
        learner.screens[features] = fitted


def mine(learners: Sequence[Learner], sources: Sequence[Source], title: str) -> int:
    """One round: add hard negatives, and realign the positives. Returns how many were hard."""
    scenes = [source for source in sources if source.kind is not Kind.CROP]
    if not scenes:
        return 0
    owners, digs = zip(
        *(pair for each in learners for pair in _digs(each, len(scenes))), strict=True
    )
    negatives: dict[Learner, list[Examples]] = {learner: [] for learner in learners}
    positives: dict[Learner, list[Examples]] = {learner: [] for learner in learners}
    held = dict.fromkeys(learners, 0)
    work = partial(_dig_through, digs, learners[0].settings.seed)
    for finds in track(map_on_cluster(work, scenes), title, len(scenes)):
        for which, hard, aligned in finds:
            learner = owners[which]
            positives[learner].append(aligned)
            negatives[learner].append(hard)
            held[learner] += len(hard)
            if held[learner] > 2 * learner.quota.negatives:  # memory stays flat
                negatives[learner] = [_hardest(learner, negatives[learner])]
                held[learner] = learner.quota.negatives
    added = 0
    for learner in learners:
        if negatives[learner]:
            new = _hardest(learner, negatives.pop(learner))
            learner.add_negatives(new)
            learner.realigned = [Examples.joined(positives.pop(learner))]
            added += len(new)
    return added


def _digs(learner: Learner, scenes: int) -> list[tuple[Learner, Dig]]:
    each = max(_FEWEST, math.ceil(4 * learner.quota.negatives / scenes / len(learner.screens)))
    digs = []
    for features, fitted in learner.screens.items():
        chance = min(1.0, learner.quota.positives / 2) if features == learner.recipe.features else 0
        search = learner.search_with(features, fitted, MARGIN, slack=math.inf)
        digs.append((learner, Dig(learner.target, search, each, chance)))
    return digs


def _hardest(learner: Learner, parts: list[Examples]) -> Examples:
    found = Examples.joined(parts)
    order = np.argsort(-learner.difficulty(found.vectors), kind="stable")
    return found[order[: learner.quota.negatives]]


def _dig_through(
    digs: Sequence[Dig], seed: int, source: Source
) -> list[tuple[int, Examples, Examples]]:
    pyramid = source.pyramid(dig.target.window for dig in digs)
    random, finds = source.random(seed), []
    for batch in screen(pyramid, [dig.search for dig in digs]):
        for which, (dig, hits) in enumerate(zip(digs, batch, strict=True)):
            objects = dig.target.objects(source.sample)
            hits = hits.best(10 * dig.negatives + 100 * len(objects))
            wanted = random.random(len(objects)) < dig.realign * (source.kind is Kind.SCENE)
            chosen = _hard(dig, hits, source), _realigned(hits, objects[wanted])
            hard, aligned = (
                Examples.of(source, each.vectors(dig.target.window)) for each in chosen
            )
            finds.append((which, hard, aligned))
    return finds


def _hard(dig: Dig, hits: Hits, source: Source) -> Hits:
    """Background, badly placed windows and other labels' objects alike."""
    wrong = hits[dig.target.is_background(hits.boxes(), source.sample)]
    return wrong[np.sort(strongest(wrong.boxes(), _DISTINCT)[: dig.negatives])]


def _realigned(hits: Hits, objects: np.ndarray) -> Hits:
    """For each object, the screen's favourite among the scanner's own windows on it."""
    near = nearest(hits.boxes(), fitted_boxes(hits.window, objects))
    placed = np.flatnonzero(near.iou >= WELL_PLACED)
    return hits[np.sort(placed[np.unique(near.which[placed], return_index=True)[1]])]
