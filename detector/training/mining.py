"""Hard-negative mining: scan the training images, and keep the windows that teach the most."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from detector.config import Settings
from detector.datasets.sample import Sample
from detector.detection.forward import forward
from detector.geometry.overlap import best_iou, find_overlaps
from detector.geometry.rotated import angles, wrap_angles
from detector.geometry.suppression import Overlap, non_max_suppression, order_by_score
from detector.model.proposals.generator import MARGIN
from detector.model.proposals.top_k import TopK
from detector.model.template import Candidates, Template
from detector.runtime.cluster import map_on_cluster
from detector.runtime.progress import track
from detector.training.dataset import Role, Source, TrainingSet
from detector.training.examples import ExampleCache, Examples, Quota, extract_examples
from detector.training.fit import default_recipe, fit_templates
from detector.training.hyperparameters import EFFORTS, LATENT_IOU
from detector.training.spec import ON_A_BOX, TemplateSpec, is_annotated

_DISTINCT = Overlap(iou=0.6, cover=1.0)  # negatives closer than this teach the same thing
_LIKELY, _SPARED = -0.4, 30  # in a partly marked image: above this decision, and the best so many
_FEWEST = 5  # negatives that an image may give in a round, however many images there are


class Hardest:
    """The `count` negatives with the highest decisions of all that are added, in flat memory."""

    def __init__(self, count: int) -> None:
        self._count, self._held, self._least = count, 0, -np.inf
        self._parts: list[tuple[Examples, np.ndarray]] = []

    def __len__(self) -> int:
        return min(self._held, self._count)

    def add(self, examples: Examples, decisions: np.ndarray) -> None:
        is_hard = decisions > self._least
        self._parts.append((examples[is_hard], decisions[is_hard]))
        self._held += int(is_hard.sum())
        if self._held > 1.25 * self._count:
            self.examples()

    def examples(self) -> Examples:
        examples, decisions = zip(*self._parts, strict=True)
        values = np.concatenate(decisions)
        best = np.argsort(-values, kind="stable")[: self._count]
        self._parts, self._held = [(Examples.joined(examples)[best], values[best])], len(best)
        if len(values) >= self._count > 0:
            self._least = values[best[-1]]
        return self._parts[0][0]


class MiningResult(NamedTuple):
    """Of one template in one image."""

    negatives: Examples
    decisions: np.ndarray  # on the negatives
    positives: Examples


def collect_examples(
    data: TrainingSet, settings: Settings, batch: Sequence[TemplateSpec] = ()
) -> list[ExampleCache]:
    """Cut the objects and some background, then mine what the linear stages get wrong."""
    caches = extract_examples(data, settings, batch)
    for number in range(1, settings.rounds + 1) if caches else ():
        mine(caches, data.sources, number)
    return caches


def mine(caches: list[ExampleCache], sources: Sequence[Source], number: int) -> None:
    """Run one round: replace each cache by one with more hard negatives, and latent positives."""
    settings = caches[0].settings
    if not (scenes := choose_scenes(caches, sources, number)):
        return
    recipes = (default_recipe(c)._replace(classifier="linear", fit_boxes=False) for c in caches)
    templates = fit_templates(list(zip(caches, recipes, strict=True)))
    tasks = [(cache.spec, cache.quota, each) for cache, each in zip(caches, templates, strict=True)]
    mined = map_on_cluster(partial(_mine_image, tasks, len(scenes), settings.seed), scenes)
    negatives = [Hardest(cache.quota.negatives) for cache in caches]
    positives: list[list[Examples]] = [[] for _ in caches]
    for results in track(mined, f"Mining, round {number} of {settings.rounds}", len(scenes)):
        for which, result in enumerate(results):
            negatives[which].add(result.negatives, result.decisions)
            positives[which].append(result.positives)
    for which, template in enumerate(templates):  # in place, so that no pool is held twice
        cache = caches[which].with_negatives(negatives.pop(0).examples(), template.classifier)
        caches[which] = replace(cache, latent=Examples.joined(positives.pop(0)))


def choose_scenes(
    caches: Sequence[ExampleCache], sources: Sequence[Source], number: int
) -> list[Source]:
    """Choose a round's images. An early linear stage errs everywhere, so a few will do."""
    scenes = [source for source in sources if source.role is not Role.CROP]
    effort, still_to_come = EFFORTS[caches[0].settings.effort], caches[0].settings.rounds - number
    windows = sum(c.spec.generator.count_windows(s.sample.size) for s in scenes for c in caches)
    windows *= caches[0].spec.parameters.window_cost
    share = max(effort.mined_share / 2**still_to_come, effort.mined_windows / max(windows, 1))
    order = np.random.default_rng(0).permutation(len(scenes))[:: (-1) ** still_to_come]
    return [scenes[index] for index in np.sort(order[: math.ceil(share * len(scenes))])]


def _mine_image(
    tasks: Sequence[tuple[TemplateSpec, Quota, Template]], scenes: int, seed: int, source: Source
) -> list[MiningResult]:
    objects = [spec.objects(source.sample) for spec, _, _ in tasks]
    # Images differ, so each may give four times its share.
    most = [max(_FEWEST, math.ceil(4 * quota.negatives / scenes)) for _, quota, _ in tasks]
    # Windows come in clusters: about five on a mistake and thirty on an object.
    templates = [
        template.with_generator(
            top_k=TopK((5 * count + 30 * len(own)) // spec.parameters.mining_divisor)
        )
        for (spec, _, template), count, own in zip(tasks, most, objects, strict=True)
    ]
    found = forward(source.pyramid(each.window for each in templates), templates, True)
    random, results = source.random(seed), []
    for (spec, quota, _), count, boxes, each in zip(tasks, most, objects, found, strict=True):
        wanted = random.random(len(boxes)) < quota.positives / 2 * (source.role is Role.SCENE)
        positives = Examples.of(source, each.vectors[_find_latent(spec, each, boxes[wanted])])
        results.append(MiningResult(*find_hard_negatives(spec, source, each, count), positives))
    return results


def find_hard_negatives(
    spec: TemplateSpec,
    source: Source,
    found: Candidates,
    count: int,
    most_iou: float | None = None,
) -> tuple[Examples, np.ndarray]:
    """Return the worst mistakes and their decisions: background, other labels and near misses."""
    rows = order_by_score(found.windows, found.decisions)
    rows = rows[found.decisions[rows] > MARGIN]
    rows = rows[spec.is_background(found.windows[rows], source.sample, most_iou)]
    if source.sample.is_partial:
        rows = rows[~_may_be_unmarked(spec, source.sample, found[rows])]
    rows = rows[non_max_suppression(found.windows[rows], _DISTINCT)[:count]]
    return Examples.of(source, found.vectors[rows]), found.decisions[rows]


def _may_be_unmarked(spec: TemplateSpec, sample: Sample, found: Candidates) -> np.ndarray:
    """Return whether each window of a partly marked image lies on one that looks right."""
    is_open = ~is_annotated(found.windows, sample)
    rows = np.flatnonzero(is_open)
    rows = rows[non_max_suppression(found.windows[rows], Overlap())]
    likely = rows[(found.decisions[rows] > _LIKELY) | (np.arange(len(rows)) < _SPARED)]
    return is_open & (best_iou(found.windows, found.windows[likely]) > ON_A_BOX)


def _find_latent(spec: TemplateSpec, found: Candidates, objects: np.ndarray) -> np.ndarray:
    """Return, for each object, the row of the best proposal that lies well on it."""
    rows = order_by_score(found.windows, found.decisions)
    pairs = find_overlaps(found.windows[rows], spec.fit_windows(objects))
    turns = angles(found.windows[rows])[pairs.first] - angles(objects)[pairs.second]
    is_level = np.abs(wrap_angles(turns, spec.period)) < 45
    placed = np.flatnonzero((pairs.iou >= LATENT_IOU) & is_level)
    return rows[pairs.first[placed[np.unique(pairs.second[placed], return_index=True)[1]]]]
