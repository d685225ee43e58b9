"""Fit the stages of a template to its examples."""

from collections import ChainMap, defaultdict
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from msgspec.structs import replace

from detector import svm
from detector.config import ClassifierName, Settings
from detector.features import Features
from detector.features.window import Window
from detector.model.box_regressor import BoxRegressor
from detector.model.kernel_machine import KernelMachine, Transform
from detector.model.plane import Plane
from detector.model.screen import Screen
from detector.model.template import Template
from detector.runtime.memory import trim_heap
from detector.runtime.products import aligned, aligned_zeros
from detector.runtime.threads import map_on_threads
from detector.svm.coordinate import fit_plane, moments
from detector.svm.kernels import Kernel
from detector.svm.points import spans
from detector.training.examples import ExampleCache, Examples
from detector.training.regression import fit_regressor
from detector.training.transforms import PROJECTION_ROWS, fit_transform, map_gains

MARGIN = -1.0  # a negative above this would be a support vector
_ALIGNMENTS = 2  # one loses 0.02 to 0.04 of AP50, and a third gains nothing
_EDGE_COMPONENTS = 32  # of a network's map: the rest do not help to place a box
_TOLERANCE = 0.15  # of the margin: stopping early saves time and support vectors
_SLIGHT = 0.05  # of the multipliers' sum: so many vectors are pruned, for a quicker model
_FEW_VECTORS = 1000  # not worth pruning
_MANY_EXAMPLES = 16_000  # each such fit fills a kernel cache, so they take turns with the threads
_MOST_SHARING = 16  # of one projection: each screen takes up a component
_BASELINE_ROWS = 8000  # these classifiers work on a dense float copy


class Recipe(NamedTuple):
    """One answer to each choice that held-out images can make."""

    features: Features
    mirror: bool
    classifier: ClassifierName
    fit_boxes: bool
    cost: float
    gamma: float
    quarter_turns: bool = False

    @classmethod
    def default(cls, cache: ExampleCache) -> Self:
        settings = cache.settings
        return cls(
            cache.spec.window.features,
            settings.mirror is not False,
            settings.classifier or "gaussian",
            settings.fit_boxes is not False and len(cache.loose) > 0,
            settings.cost,
            settings.gamma,
        )

    def window(self, cache: ExampleCache) -> Window:
        return replace(cache.spec.window, features=self.features)

    @property
    def has_kernel(self) -> bool:
        return self.classifier in ("gaussian", "poly", "sigmoid")

    def __str__(self) -> str:
        mirror, fit = "mirrored" if self.mirror else "unmirrored", "" if self.fit_boxes else "no "
        mirror += " and turned by quarters" * self.quarter_turns
        return f"{' + '.join(self.features)}, {self.classifier}, {mirror}, {fit}box fit"


class Table(NamedTuple):
    """What a classifier is fitted to."""

    vectors: np.ndarray
    signs: np.ndarray
    groups: np.ndarray


Task = tuple[ExampleCache, Recipe]


def fit_template(cache: ExampleCache, recipe: Recipe, without: int | None = None) -> Template:
    return fit_templates([(cache, recipe)], without)[0]


def fit_templates(tasks: Sequence[Task], without: int | None = None) -> list[Template]:
    """From every fold but one. Their limits and calibration are left for validation to set."""
    trim_heap()  # a scan comes before, and memory peaks here
    screens = map_on_threads(lambda task: fit_screen(*table(*task, without)[:2]), tasks)

    def transform(members: list[int]) -> dict[int, Transform]:
        (cache, recipe), rows = tasks[members[0]], -(-PROJECTION_ROWS // len(members))
        vectors = np.concatenate([table(*tasks[k], without, rows).vectors for k in members])
        window, own = recipe.window(cache), [screens[k] for k in members]
        return dict.fromkeys(members, fit_transform(window, own, vectors, cache.components))

    transforms = ChainMap(*map_on_threads(transform, _sharing(tasks)))
    examples = max((len(cache.positives) + len(cache.negatives) for cache, _ in tasks), default=0)
    return map_on_threads(
        lambda k: _with_stages(*tasks[k], without, screens[k], transforms.get(k)),
        range(len(tasks)),
        jobs=1 if examples > _MANY_EXAMPLES else None,
    )


def _sharing(tasks: Sequence[Task]) -> list[list[int]]:
    """The kernels whose windows have one layout, and so can share a transform."""
    groups = defaultdict(list)
    for index, (cache, recipe) in enumerate(tasks):
        if recipe.has_kernel:
            groups[recipe.window(cache).layout].append(index)
    return [
        members[span] for members in groups.values() for span in spans(len(members), _MOST_SHARING)
    ]


def _with_stages(
    cache: ExampleCache,
    recipe: Recipe,
    without: int | None,
    screen: Screen,
    transform: Transform | None,
) -> Template:
    spec, window = cache.spec, recipe.window(cache)
    classifier: KernelMachine | Plane
    if transform is not None:
        vectors, signs, _ = table(cache, recipe, without)
        vectors, prune = transform.apply(vectors), without is None
        classifier = fit_kernel_machine(transform, vectors, signs, recipe, cache.settings, prune)
    elif recipe.classifier == "linear":
        classifier = Plane((screen.weights * screen.scale).astype(np.float32), screen.bias)
    else:
        classifier = fit_baseline(recipe.classifier, *table(cache, recipe, without)[:2])

    def regressor(examples: Examples) -> BoxRegressor | None:
        rows = _rows(examples, without, recipe.mirror)
        corrections = examples.corrections[rows, : 5 if spec.poses else 4]
        gains = _regression_gains(window)
        return fit_regressor(examples.vectors[rows], corrections, gains) if len(rows) else None

    aligner, box_regressor = regressor(cache.loose) if spec.aligns else None, None
    if recipe.fit_boxes and spec.poses:  # once aligned, a window is about as near as the positives
        box_regressor = regressor(cache.positives)
    elif recipe.fit_boxes:
        box_regressor = aligner or regressor(cache.loose)
    return Template(
        label=spec.label,
        scales=replace(spec.scales, window=window),
        screen=screen,
        screen_threshold=MARGIN,
        rescore_threshold=MARGIN,
        peak_tolerance=spec.peak_tolerance,
        aligners=(aligner,) * _ALIGNMENTS if aligner else (),
        proposer=spec.proposers.get(without, spec.proposers.get(None)),
        proposer_weight=spec.kind.proposer_weight,
        classifier_name=recipe.classifier,
        classifier=classifier,
        box_regressor=box_regressor,
        overlap=spec.overlap,
        mirrored=recipe.mirror,
        cost=recipe.cost if recipe.has_kernel else None,
        gamma=recipe.gamma if recipe.has_kernel else None,
    )


def _regression_gains(window: Window) -> np.ndarray:
    gains = map_gains(window) * (window.mask > 0)
    if window.network:
        window.grids(gains)[window.network.map][..., _EDGE_COMPONENTS:] = 0
    return gains


def table(
    cache: ExampleCache, recipe: Recipe, without: int | None = None, about: int | None = None
) -> Table:
    """The examples that `recipe` learns from, less those of one fold; or `about` so many."""
    window, turned = cache.spec.window, [cache.turned] * recipe.quarter_turns
    parts = [cache.positives, cache.realigned, *turned, cache.negatives]
    kept = [_rows(part, without, recipe.mirror or part is cache.negatives) for part in parts]
    if about:
        random, share = np.random.default_rng(0), about / sum(map(len, kept))
        kept = [rows[random.random(len(rows)) < share] for rows in kept]
    ends = np.cumsum([len(rows) for rows in kept])
    vectors = aligned_zeros((int(ends[-1]), window.length))
    for part, rows, end in zip(parts, kept, ends, strict=True):
        part.vectors.take(rows, axis=0, out=vectors[end - len(rows) : end], mode="clip")
    if recipe.features != window.features:
        vectors &= recipe.window(cache).mask
    groups = [part.groups[rows] for part, rows in zip(parts, kept, strict=True)]
    return Table(
        vectors, np.where(np.arange(ends[-1]) < ends[-2], 1.0, -1.0), np.concatenate(groups)
    )


def _rows(examples: Examples, without: int | None, mirror: bool) -> np.ndarray:
    return np.flatnonzero((examples.folds != without) & (mirror | ~examples.mirrored))


def fit_screen(vectors: np.ndarray, signs: np.ndarray) -> Screen:
    weights, bias = fit_plane(vectors, signs)
    return Screen.rounded(weights, bias, moments(vectors)[0])


def kernel_for(vectors: np.ndarray, recipe: Recipe, degree: int) -> Kernel:
    """A kernel scaled to the data, so that one `gamma` suits any window."""
    mean, squared_distance = moments(vectors)
    name, gamma, usual = recipe.classifier, recipe.gamma / squared_distance, float(mean @ mean)
    if name == "gaussian":
        return Kernel(name, gamma)
    if name == "poly":  # γ x·z + coef0 is about 1 for unrelated windows
        return Kernel(name, gamma / 2, degree, 1 - gamma / 2 * usual)
    return Kernel(name, gamma / 8, coef0=-1 - gamma / 8 * usual)  # where tanh curves upwards


def fit_kernel_machine(
    transform: Transform,
    vectors: np.ndarray,
    signs: np.ndarray,
    recipe: Recipe,
    settings: Settings,
    prune: bool,
) -> KernelMachine:
    """`vectors` have been through the transform."""
    kernel = kernel_for(vectors, recipe, settings.degree)
    machine = svm.SVC(
        C=recipe.cost,
        kernel=kernel.name,
        gamma=kernel.gamma,
        degree=kernel.degree,
        coef0=kernel.coef0,
        tol=_TOLERANCE,
        cache_size=settings.cache_mb,
    ).fit(vectors, signs)
    if prune and len(machine.support_) > _FEW_VECTORS:
        kept = machine.support_[_weighty(machine.dual_coef_[0])]
        machine.fit(vectors[kept], signs[kept])
    support, coefficients = aligned(machine.support_vectors_), machine.dual_coef_[0].copy()
    return KernelMachine(transform, kernel, support, coefficients, float(machine.intercept_[0]))


def _weighty(coefficients: np.ndarray) -> np.ndarray:
    order = np.argsort(np.abs(coefficients), kind="stable")
    running = np.abs(coefficients[order]).cumsum()
    return np.sort(order[running > _SLIGHT * running[-1]])


def fit_baseline(name: str, vectors: np.ndarray, signs: np.ndarray) -> Plane:
    if len(signs) > _BASELINE_ROWS:
        some = np.linspace(0, len(signs) - 1, _BASELINE_ROWS).astype(int)
        vectors, signs = vectors[some], signs[some]
    cost = 10 / moments(vectors)[1]
    estimator = {
        "fisher": svm.Fisher(),
        "perceptron": svm.Perceptron(),
        "logistic": svm.LogisticRegression(C=cost, solver="gradient", tol=1e-3, max_iter=10_000),
        "lp": svm.LinearProgram(soft=True),
    }[name].fit(vectors, signs)
    # Their scales are arbitrary. Calibration expects an SVM's, with the classes around ±1.5.
    decisions = estimator.decision_function(vectors)
    scale = 3 / max(decisions[signs > 0].mean() - decisions[signs < 0].mean(), 1e-12)
    return Plane(
        (estimator.coef_[0] * scale).astype(np.float32), float(estimator.intercept_[0] * scale)
    )
