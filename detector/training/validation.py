"""Cross-validation: run templates on images that they were fitted without."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from detector.detection.forward import forward, score_boxes
from detector.detection.suppression import merge_candidates, to_detections
from detector.model.proposals.top_k import TopK
from detector.model.template import Candidates, Template
from detector.runtime.cluster import map_on_cluster
from detector.runtime.progress import track
from detector.training.dataset import FOLDS, Role, Source, TrainingSet, count_distinct_objects
from detector.training.examples import ExampleCache, Examples
from detector.training.fit import Recipe, Task, fit_templates
from detector.training.hyperparameters import EFFORTS
from detector.training.matches import Matches
from detector.training.mining import Hardest, find_hard_negatives
from detector.training.spec import TemplateSpec

LOWEST_CLASSIFIED = -1.6  # the generator's decision, down to which proposals are classified
_WINDOWS_PER_IMAGE, _WINDOWS_PER_OBJECT = 500, 40  # that are classified, to choose a top-k among
_MOST_OBJECTS = 1500  # in the scenes of one fold; the rest of them are not scanned
_MOST_CROPS = 5000
_CLEAR = 0.1  # IoU: learning against nearer misses would lower the calibrated scores of objects


@dataclass(frozen=True, eq=False)
class Validation:
    """What one recipe found in held-out images, before pruning and calibration."""

    spec: TemplateSpec
    recipe: Recipe
    found: dict[Source, Candidates] = field(default_factory=dict)

    @cached_property
    def matches(self) -> Matches:
        """Its detections, with decisions for scores."""
        spec, detections = self.spec, {}
        for source, found in self.found.items():
            found = replace(found, scores=found.decisions, passed=np.ones(len(found), bool))
            best = merge_candidates(found, spec.overlap, -np.inf, source.sample.size)
            detections[source] = to_detections(
                best, spec.label, spec.generator, source.sample.size, spec.has_true_angles
            )
        return Matches.of(spec, detections, only_own=True)

    def as_linear(self) -> Self:
        """Return what a linear classifier would have found, where the generator is that."""
        found = {s: replace(f, decisions=f.proposal_decisions) for s, f in self.found.items()}
        return replace(self, recipe=self.recipe._replace(classifier="linear"), found=found)

    def without_regression(self) -> Self:
        found = {source: replace(each, boxes=each.windows) for source, each in self.found.items()}
        return replace(self, recipe=self.recipe._replace(fit_boxes=False), found=found)


def cross_validate(
    tasks: list[Task], data: TrainingSet
) -> tuple[list[Validation], dict[int, Template]]:
    """Validate each task on a few folds, and add its false alarms there to its examples.

    Also return the template that was fitted last for each, by its index. A trial needs no other.
    """
    sources, caches = data.real, [cache for cache, _ in tasks]
    results = [Validation(cache.spec, recipe) for cache, recipe in tasks]
    mistakes = [Hardest(cache.quota.negatives // 2) for cache in caches]
    labels, fitted = {cache.spec.label for cache in caches}, dict[int, Template]()
    folds = {label: _folds_for(label, caches, data) for label in labels}
    for fold in sorted({fold for each in folds.values() for fold in each}):
        due = [k for k, cache in enumerate(caches) if fold in folds[cache.spec.label]]
        fitted |= dict(zip(due, fit_templates([tasks[k] for k in due], fold), strict=True))
        held = _held_out_sources(sources, fold)
        scanned = map_on_cluster(partial(_scan, [(caches[k].spec, fitted[k]) for k in due]), held)
        progress = track(scanned, f"Validating, fold {fold + 1}", len(held))
        for outputs, source in zip(progress, held, strict=True):
            for k, (found, hardest) in zip(due, outputs, strict=True):
                results[k].found[source] = found
                if hardest:
                    mistakes[k].add(*hardest)
    caches.clear()
    for k, template in fitted.items():  # in place, so that no pool is held twice
        cache, recipe = tasks[k]
        if mistakes[k] and recipe.has_kernel:
            tasks[k] = cache.with_negatives(mistakes[k].examples(), template.classifier), recipe
    return results, fitted


def choose_folds(
    data: TrainingSet,
    label: str | None,
    enough: int,
    is_usable: Callable[[int], bool] | None = None,
) -> list[int]:
    """Return the first few that hold `enough` objects of a label, or of any, and leave some."""
    labels, sources = [label] if label else data.labels, data.real
    counts = {
        fold: sum(count_distinct_objects([s for s in sources if s.fold == fold], k) for k in labels)
        for fold in {source.fold for source in sources}
    }
    chosen: list[int] = []
    for fold in [0] if data.is_trial else sorted(counts, key=lambda f: (not counts[f], f))[:FOLDS]:
        leaves_some = is_usable(fold) if is_usable else counts[fold] < sum(counts.values())
        if leaves_some and sum(counts[each] for each in chosen) < enough:
            chosen.append(fold)
    return chosen


def _folds_for(label: str, caches: Sequence[ExampleCache], data: TrainingSet) -> list[int]:
    own = [cache for cache in caches if cache.spec.label == label]
    parts = [part for cache in own for part in (cache.positives, cache.negatives)]
    enough = EFFORTS[own[0].settings.effort].held_out_objects
    return choose_folds(
        data, label, enough, lambda fold: all((p.folds != fold).any() for p in parts)
    )


def _held_out_sources(sources: Sequence[Source], fold: int) -> list[Source]:
    crops, scenes = (
        [source for source in sources if source.fold == fold and source.role is role]
        for role in (Role.CROP, Role.SCENE)
    )
    before = np.cumsum([0, *(len(scene.sample.boxes) for scene in scenes)])[:-1]
    return scenes[: (before < _MOST_OBJECTS).sum()] + crops[:: len(crops) // _MOST_CROPS + 1]


def _scan(
    tasks: Sequence[tuple[TemplateSpec, Template]], source: Source
) -> list[tuple[Candidates, tuple[Examples, np.ndarray] | None]]:
    """Return each template's candidates in one image and, in a scene, its hard negatives."""
    sample, pyramid = source.sample, source.pyramid(spec.window for spec, _ in tasks)
    if source.role is Role.CROP:
        return [(score_boxes(pyramid, each, sample.boxes, True), None) for _, each in tasks]
    templates = []
    for spec, template in tasks:
        windows = _WINDOWS_PER_IMAGE + _WINDOWS_PER_OBJECT * spec.owns(spec.boxes(sample)).sum()
        top_k = TopK(int(windows) // spec.parameters.validation_divisor)
        templates.append(template.with_generator(low_threshold=LOWEST_CLASSIFIED, top_k=top_k))
    return [
        (
            replace(found, vectors=np.empty((len(found), 0), np.uint8)),
            find_hard_negatives(spec, source, found, len(found), _CLEAR),
        )
        for (spec, _), found in zip(tasks, forward(pyramid, templates, True), strict=True)
    ]
