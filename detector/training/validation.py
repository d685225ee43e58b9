"""Run templates on images that they were fitted without, and judge what they find."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple, Self

import numpy as np
from msgspec import structs

from detector.detection.forward import forward
from detector.detection.suppression import merge
from detector.detection.windows import crop_candidates
from detector.evaluation.matching import FALSE_ALARM, IGNORED, match
from detector.features.scales import ScaleRange
from detector.geometry.boxes import as_boxes, centres, clip_boxes, sizes
from detector.model.screen import Budget
from detector.model.template import Candidates, Template
from detector.runtime.cluster import map_on_cluster
from detector.runtime.progress import track
from detector.training.dataset import Kind, Source
from detector.training.examples import ExampleCache, Examples
from detector.training.fit import Recipe, fit_templates
from detector.training.mining import Hardest, hard_negatives
from detector.training.template_spec import TemplateSpec

LOWEST_RESCORED = -1.6  # the screen's decision, down to which windows are rescored
_WINDOWS_PER_IMAGE, _WINDOWS_PER_OBJECT = 500, 40  # rescored, to choose a budget among
_MOST_OBJECTS = 1500  # in the scenes of one fold; the rest of them are not scanned
_MOST_CROPS = 5000
_JUDGED, _JUDGED_PER_OBJECT = 3000, 100  # windows; the weaker ones hardly bear on precision
_CLEAR = 0.1  # IoU: learning against nearer misses would lower the calibrated scores of objects


class Judgement(NamedTuple):
    """The detections of all the held-out images."""

    decisions: np.ndarray
    correct: np.ndarray


@dataclass(frozen=True, eq=False)
class ValidationResult:
    """What one recipe found in held-out images, before the stages that are fitted to that."""

    spec: TemplateSpec
    recipe: Recipe
    sources: tuple[Source, ...] = ()
    found: tuple[Candidates, ...] = ()  # in each of the sources

    @cached_property
    def objects(self) -> int:
        return int(self._is_own.sum())

    @property
    def noise(self) -> float:
        """What half an object is worth in average precision: a smaller gain is none."""
        return 0.5 / max(self.objects, 1)

    def with_found(self, sources: Sequence[Source], found: Sequence[Candidates]) -> Self:
        return replace(self, sources=(*self.sources, *sources), found=(*self.found, *found))

    def as_linear(self) -> Self:
        """A linear classifier is the screen itself."""
        found = tuple(replace(each, decisions=each.screened) for each in self.found)
        return replace(self, recipe=self.recipe._replace(classifier="linear"), found=found)

    def without_regression(self) -> Self:
        found = tuple(replace(each, boxes=each.windows) for each in self.found)
        return replace(self, recipe=self.recipe._replace(fit_boxes=False), found=found)

    def within(self, scales: ScaleRange) -> Self:
        """What a scan of only some of the levels would have found."""
        if scales is self.spec.scales:
            return self
        height, found = scales.window.object_height, []
        for source, each in zip(self.sources, self.found, strict=True):
            levels = scales.strides(*source.sample.size)
            on_level = np.isclose(sizes(each.windows)[:, 1:] / height, levels)
            found.append(each[np.flatnonzero(on_level.any(axis=1))])
        return replace(self, spec=replace(self.spec, scales=scales), found=tuple(found))

    def judged(self, template: Template, *least_ious: float) -> list[Judgement]:
        """At each IoU, with the last stages of `template`. Other templates' objects are ignored."""
        found, (truth, ignored) = self._stack(template, *self._strongest), self._truth
        best = merge(found, template.overlap, 0, (2**40, 2**40))
        uncounted, judgements = [IGNORED, *np.flatnonzero(~self._is_own)], []
        boxes, is_known = self.comparable(best.boxes, template), self._is_known(best)
        for least in least_ious:
            claims = match(boxes, truth, ignored, least)
            counts = ~np.isin(claims, uncounted) & ((claims >= 0) | is_known)
            judgements.append(Judgement(best.decisions[counts], claims[counts] != FALSE_ALARM))
        return judgements

    def stacked(self, template: Template) -> Candidates:
        """The candidates of all the images, as if these lay one under another in a tall one."""
        return self._stack(template, self._joined(), self.images)

    def comparable(self, boxes: np.ndarray, template: Template) -> np.ndarray:
        """Turned boxes are judged as such only where the annotations have angles."""
        return boxes if self.spec.orientation.is_annotated else template.upright(boxes)

    @property
    def truth(self) -> np.ndarray:
        """The template's own objects, in the tall image."""
        return self._truth[0][self._is_own]

    @property
    def images(self) -> np.ndarray:
        """For each stacked candidate, its place in `sources`."""
        return np.arange(len(self.found)).repeat([len(each) for each in self.found])

    def _is_known(self, found: Candidates) -> np.ndarray:
        """In a partly marked image, a detection away from the marks may be right."""
        images = np.searchsorted(self._tops - self._sizes[:, 1] / 2, centres(found.boxes)[:, 1]) - 1
        known = np.ones(len(found), bool)
        for index, source in enumerate(self.sources):
            if source.sample.is_partial:
                boxes = _lowered(found.boxes[images == index], -self._tops[index])
                known[images == index] = self.spec.is_known(boxes, source.sample)
        return known

    def _stack(self, template: Template, found: Candidates, images: np.ndarray) -> Candidates:
        found = template.scored(found)
        boxes = clip_boxes(found.boxes, self._sizes[images])
        return replace(found, boxes=_lowered(boxes, self._tops[images, None]))

    def _joined(self) -> Candidates:
        return Candidates.joined([Candidates.none(), *self.found])

    @cached_property
    def _strongest(self) -> tuple[Candidates, np.ndarray]:
        """Those that are judged, and their images."""
        found, most = self._joined(), _JUDGED + _JUDGED_PER_OBJECT * self.objects
        least = np.sort(found.decisions)[-most] if len(found) > most else -np.inf
        rows = np.flatnonzero(found.decisions >= least)
        return found[rows], self.images[rows]

    @cached_property
    def _sizes(self) -> np.ndarray:
        return np.reshape([source.sample.size for source in self.sources], (-1, 2))

    @cached_property
    def _tops(self) -> np.ndarray:
        """With gaps, since a turned box may reach past its image."""
        return 2.0 * self._sizes[:, 1].cumsum() - 1.5 * self._sizes[:, 1]

    @cached_property
    def _is_own(self) -> np.ndarray:
        owned = (self.spec.owns(self.spec.boxes(source.sample)) for source in self.sources)
        return np.concatenate([np.empty(0, bool), *owned])

    @cached_property
    def _truth(self) -> tuple[np.ndarray, np.ndarray]:
        label, are_turned = self.spec.label, self.spec.orientation.is_annotated
        truth, ignored = [np.empty((0, 4 + are_turned))], [as_boxes()]
        for source, top in zip(self.sources, self._tops, strict=True):
            truth.append(_lowered(source.sample.boxes_of(label, are_turned), top))
            ignored.append(_lowered(source.sample.ignored_for(label), top))
        return np.concatenate(truth), np.concatenate(ignored)


def _lowered(boxes: np.ndarray, by: np.ndarray) -> np.ndarray:
    return boxes + by * np.array([0, 1, 0, 1, 0][: boxes.shape[1]])


class Attempt(NamedTuple):
    cache: ExampleCache
    result: ValidationResult
    mistakes: Hardest | None = None  # collects false alarms, which the final fit learns from
    template: Template | None = None  # as it was last validated

    def with_mistakes_learned(self) -> "Attempt":
        cache = self.cache
        if self.template and self.mistakes and self.result.recipe.has_kernel:
            cache = cache.with_negatives(self.mistakes.examples(), self.template.screen)
        return self._replace(cache=cache, mistakes=None)


def validate(attempts: Sequence[Attempt], sources: Sequence[Source], fold: int) -> list[Attempt]:
    """Fit each recipe without the fold, and add to its result what it finds there."""
    held = _held_out(sources, fold)
    fitted = fit_templates([(each.cache, each.result.recipe) for each in attempts], fold)
    templates = [structs.replace(each, rescore_threshold=LOWEST_RESCORED) for each in fitted]
    tasks = [
        (a.cache.spec, t, a.mistakes is not None) for a, t in zip(attempts, templates, strict=True)
    ]
    found: list[list[Candidates]] = [[] for _ in attempts]
    scanned = map_on_cluster(partial(_scan, tasks), held)
    for results in track(scanned, f"Validating, fold {fold + 1}", len(held)):
        for attempt, own, (candidates, mistakes) in zip(attempts, found, results, strict=True):
            own.append(candidates)
            if attempt.mistakes is not None and mistakes:
                attempt.mistakes.add(*mistakes)
    return [
        each._replace(result=each.result.with_found(held, own), template=template)
        for each, own, template in zip(attempts, found, templates, strict=True)
    ]


def _held_out(sources: Sequence[Source], fold: int) -> list[Source]:
    crops, scenes = (
        [source for source in sources if source.fold == fold and source.kind is kind]
        for kind in (Kind.CROP, Kind.SCENE)
    )
    before = np.cumsum([0, *(len(scene.sample.boxes) for scene in scenes)])[:-1]
    return scenes[: (before < _MOST_OBJECTS).sum()] + crops[:: len(crops) // _MOST_CROPS + 1]


def _scan(
    tasks: Sequence[tuple[TemplateSpec, Template, bool]], source: Source
) -> list[tuple[Candidates, tuple[Examples, np.ndarray] | None]]:
    sample, pyramid = source.sample, source.pyramid(each.window for _, each, _ in tasks)
    if source.kind is Kind.CROP:
        return [(crop_candidates(each, [(pyramid, sample.boxes)]), None) for _, each, _ in tasks]
    templates = []
    for spec, template, _ in tasks:
        windows = _WINDOWS_PER_IMAGE + _WINDOWS_PER_OBJECT * spec.owns(spec.boxes(sample)).sum()
        budget = Budget(int(windows) // spec.kind.validation_divisor)
        templates.append(structs.replace(template, budget=budget))
    scanned, results = forward(pyramid, templates, keep=True), []
    for (spec, _, keeps_mistakes), found in zip(tasks, scanned, strict=True):
        worst = hard_negatives(spec, source, found, len(found), _CLEAR) if keeps_mistakes else None
        results.append((replace(found, vectors=np.empty((len(found), 0), np.uint8)), worst))
    return results
