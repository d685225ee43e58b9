"""Fit the stages of a template to its examples."""

from collections import ChainMap, defaultdict
from collections.abc import Sequence
from functools import cache as memoise
from typing import NamedTuple, Self

import numpy as np
from msgspec.structs import replace

from detector.config import ClassifierName, Settings
from detector.model.box_regressor import BoxRegressor
from detector.model.kernel_machine import KernelMachine, Transform
from detector.model.linear_stage import LinearStage
from detector.model.plane import Plane
from detector.model.proposals import Generator
from detector.model.template import Template
from detector.runtime.memory import trim_heap
from detector.runtime.products import aligned_zeros
from detector.runtime.threads import map_on_threads
from detector.svm.points import spans
from detector.training.classifiers import fit_baseline, fit_kernel_machine
from detector.training.examples import ExampleCache, Examples
from detector.training.regression import fit_regressor
from detector.training.spec import TemplateSpec
from detector.training.transforms import PROJECTION_ROWS, fit_transform, regression_gains

_MANY_EXAMPLES = 16_000  # each such fit fills a kernel cache, so they take turns with the threads
_MOST_SHARING = 16  # of one projection: each linear stage takes up a component


class Recipe(NamedTuple):
    """One answer to each choice that held-out images can make."""

    mirror: bool
    classifier: ClassifierName
    fit_boxes: bool
    cost: float
    gamma: float

    @classmethod
    def default(cls, settings: Settings, has_boxes: bool = True) -> Self:
        return cls(
            settings.mirror is not False,
            settings.classifier or "gaussian",
            settings.fit_boxes is not False and has_boxes,
            settings.cost,
            settings.gamma,
        )

    @property
    def has_kernel(self) -> bool:
        return self.classifier in ("gaussian", "poly", "sigmoid")

    def make_template(
        self,
        spec: TemplateSpec,
        generator: Generator,
        classifier: KernelMachine | Plane,
        box_regressor: BoxRegressor | None,
    ) -> Template:
        return Template(
            label=spec.label,
            generator=generator,
            classifier_name=self.classifier,
            classifier=classifier,
            box_regressor=box_regressor,
            overlap=spec.overlap,
            mirrored=self.mirror,
            cost=self.cost if self.has_kernel else None,
            gamma=self.gamma if self.has_kernel else None,
        )


class LabelledVectors(NamedTuple):
    """What a classifier is fitted to."""

    vectors: np.ndarray
    signs: np.ndarray
    groups: np.ndarray


Task = tuple[ExampleCache, Recipe]


def default_recipe(cache: ExampleCache) -> Recipe:
    return Recipe.default(cache.settings, has_boxes=len(cache.jittered) > 0)


def fit_templates(tasks: Sequence[Task], without: int | None = None) -> list[Template]:
    """Fit each recipe to every fold but `without`. Pruning and calibration come after."""
    trim_heap()  # a scan comes before, and memory peaks here
    linears = map_on_threads(
        lambda t: t[0].spec.fit_linear_stage(*gather_examples(*t, without)[:2]), tasks
    )

    def fit_shared_transform(members: list[int]) -> dict[int, Transform]:
        cache, rows = tasks[members[0]][0], -(-PROJECTION_ROWS // len(members))
        vectors = np.concatenate([gather_examples(*tasks[k], without, rows)[0] for k in members])
        own = [linears[k] for k in members]
        return dict.fromkeys(
            members, fit_transform(cache.spec.window, own, vectors, cache.components)
        )

    transforms = ChainMap(*map_on_threads(fit_shared_transform, _group_by_layout(tasks)))
    examples = max((len(cache.positives) + len(cache.negatives) for cache, _ in tasks), default=0)
    return map_on_threads(
        lambda k: _fit_template(*tasks[k], without, linears[k], transforms.get(k)),
        range(len(tasks)),
        jobs=1 if examples > _MANY_EXAMPLES else None,
    )


def gather_examples(
    cache: ExampleCache, recipe: Recipe, without: int | None = None, about: int | None = None
) -> LabelledVectors:
    """Return the examples that `recipe` learns from, less one fold's; or `about` so many."""
    parts = [cache.positives, cache.latent, cache.negatives]
    kept = [_rows(part, without, recipe.mirror or part is cache.negatives) for part in parts]
    if about:
        random, share = np.random.default_rng(0), about / sum(map(len, kept))
        kept = [rows[random.random(len(rows)) < share] for rows in kept]
    ends = np.cumsum([len(rows) for rows in kept])
    vectors = aligned_zeros((int(ends[-1]), cache.spec.window.length))
    for part, rows, end in zip(parts, kept, ends, strict=True):
        part.vectors.take(rows, axis=0, out=vectors[end - len(rows) : end], mode="clip")
    groups = np.concatenate([part.groups[rows] for part, rows in zip(parts, kept, strict=True)])
    return LabelledVectors(vectors, np.where(np.arange(ends[-1]) < ends[-2], 1.0, -1.0), groups)


def _rows(examples: Examples, without: int | None, mirror: bool) -> np.ndarray:
    return np.flatnonzero((examples.folds != without) & (mirror | ~examples.mirrored))


def _group_by_layout(tasks: Sequence[Task]) -> list[list[int]]:
    """Return the indices of the kernel machines that can share a transform."""
    groups = defaultdict(list)
    for index, (cache, recipe) in enumerate(tasks):
        if recipe.has_kernel:
            groups[cache.spec.window.layout].append(index)
    return [
        members[span] for members in groups.values() for span in spans(len(members), _MOST_SHARING)
    ]


def _fit_template(
    cache: ExampleCache,
    recipe: Recipe,
    without: int | None,
    linear: LinearStage,
    transform: Transform | None,
) -> Template:
    spec = cache.spec
    classifier: KernelMachine | Plane
    if transform is not None:
        vectors, signs, _ = gather_examples(cache, recipe, without)
        vectors = transform.apply(vectors)  # which frees the larger array
        own = {name: getattr(recipe, name) for name in ("classifier", "cost", "gamma")}
        settings, prune = replace(cache.settings, **own), without is None
        classifier = fit_kernel_machine(transform, vectors, signs, settings, prune)
    elif recipe.classifier == "linear":
        classifier = Plane((linear.weights * linear.scale).astype(np.float32), linear.bias)
    else:
        classifier = fit_baseline(recipe.classifier, *gather_examples(cache, recipe, without)[:2])

    @memoise
    def regress(part: str) -> BoxRegressor | None:
        examples = getattr(cache, part)
        if not len(rows := _rows(examples, without, recipe.mirror)):
            return None
        corrections = examples.corrections[rows, : 4 + spec.generator.reports_angles]
        return fit_regressor(examples.vectors[rows], corrections, regression_gains(spec.window))

    generator = replace(spec.fit_generator(linear, regress), peak_tolerance=spec.peak_tolerance)
    regressor = spec.fit_box_regressor(regress) if recipe.fit_boxes else None
    return recipe.make_template(spec, generator, classifier, regressor)
