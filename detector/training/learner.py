"""A template in the making: its examples so far, and the choices still open."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from detector.config import Classifier, Settings
from detector.detection.screening import Search
from detector.features import Feature
from detector.features.window import Window
from detector.model.parts import BoxFit, Screen, SizePrior
from detector.runtime.products import aligned_zeros
from detector.training.classifiers import fit_box, fit_screen
from detector.training.examples import Examples, FirstLook, Quota
from detector.training.target import Target

Features = tuple[Feature, ...]


class Recipe(NamedTuple):
    """One answer to each choice that held-out images can make."""

    features: Features
    mirror: bool
    classifier: Classifier
    fit_boxes: bool
    size_prior: SizePrior | None = None

    def __str__(self) -> str:
        mirror, fit = "mirrored" if self.mirror else "unmirrored", "" if self.fit_boxes else "no "
        prior = ", size prior" if self.size_prior else ""
        return f"{' + '.join(self.features)}, {self.classifier}, {mirror}, {fit}box fit{prior}"


class Table(NamedTuple):
    """What a classifier is fitted to."""

    vectors: np.ndarray
    signs: np.ndarray
    sources: np.ndarray


@dataclass(eq=False)
class Learner:
    target: Target
    quota: Quota
    settings: Settings
    recipe: Recipe
    alternatives: list[dict[str, Any]]  # changes to the recipe that are worth a trial
    positives: Examples
    loose: Examples
    negatives: Examples
    background: np.ndarray  # a sample of windows as they come, before any mining
    realigned: list[Examples] = field(default_factory=list)
    screens: dict[Features, Screen] = field(default_factory=dict)

    @classmethod
    def start(
        cls,
        target: Target,
        quota: Quota,
        looks: Sequence[FirstLook],
        settings: Settings,
        crops: bool,
    ) -> "Learner":
        positives, loose, negatives = map(Examples.joined, zip(*looks, strict=True))
        recipe = Recipe(
            target.window.features,
            settings.mirror is not False,
            settings.classifier or "gaussian",
            settings.fit_boxes is not False and not crops,
        )
        # Crops give held-out windows but no held-out scenes, which is too little to choose by.
        open_choices: list[tuple[object, dict[str, Any]]] = [] if crops else [
            (settings.fit_boxes, {"fit_boxes": False}),
            (settings.features, {"features": ("hog",)}),
            (settings.mirror, {"mirror": False}),
            (settings.classifier, {"classifier": "linear"}),
        ]  # fmt: skip
        alternatives = [change for given, change in open_choices if given is None]
        sample = negatives.vectors[:: max(1, len(negatives) // 1000)].copy()
        return cls(
            target, quota, settings, recipe, alternatives, positives, loose, negatives, sample
        )

    @property
    def feature_sets(self) -> list[Features]:
        """Those still in the running. Each has a screen, and mines negatives of its own."""
        others = [change["features"] for change in self.alternatives if "features" in change]
        return [self.recipe.features, *others]

    def window(self, features: Features) -> Window:
        return replace(self.target.window, features=features)

    def search_with(self, features: Features, screen: Screen, cut: float, slack: float) -> Search:
        return Search(self.target.sweep._replace(window=self.window(features)), screen, cut, slack)

    def table(self, recipe: Recipe, without: int | None = None) -> Table:
        """The examples that `recipe` learns from, less those of one fold."""
        parts = [self.positives, *self.realigned, self.negatives]
        kept = [_rows(part, without, recipe.mirror or part is self.negatives) for part in parts]
        ends = np.cumsum([len(rows) for rows in kept])
        vectors = aligned_zeros((int(ends[-1]), self.target.window.length))
        for part, rows, end in zip(parts, kept, ends, strict=True):
            part.vectors.take(rows, axis=0, out=vectors[end - len(rows) : end], mode="clip")
        if recipe.features != self.target.window.features:
            vectors &= self.window(recipe.features).mask
        signs = np.where(np.arange(len(vectors)) < ends[-2], 1.0, -1.0)
        sources = [part.sources[rows] for part, rows in zip(parts, kept, strict=True)]
        return Table(vectors, signs, np.concatenate(sources))

    def screen(self, recipe: Recipe, without: int | None = None) -> Screen:
        vectors, signs, _ = self.table(recipe, without)
        return fit_screen(vectors, signs)

    def box_fit(self, recipe: Recipe, without: int | None = None) -> BoxFit | None:
        loose = self.loose[_rows(self.loose, without, recipe.mirror)]
        if not recipe.fit_boxes or not len(loose):
            return None
        return fit_box(loose.vectors & self.window(recipe.features).mask, loose.corrections)

    def difficulty(self, vectors: np.ndarray) -> np.ndarray:
        """The highest decision that any of the screens gives each window."""
        return np.max([screen.decide(vectors) for screen in self.screens.values()], axis=0)

    def add_negatives(self, new: Examples) -> None:
        """Past the limit the easiest make room, but never a support vector of a screen."""
        pool = Examples.joined([self.negatives, new])
        first = {hash(pool.vectors[row].tobytes()): row for row in reversed(range(len(pool)))}
        rows = np.sort(list(first.values()))
        if len(rows) > self.settings.max_negatives:
            hardness = self.difficulty(pool.vectors)[rows]
            supports = (rows < len(self.negatives)) & (hardness > -1.1)
            order = np.lexsort((-hardness, ~supports))
            rows = np.sort(rows[order[: max(self.settings.max_negatives, supports.sum())]])
        self.negatives = pool[rows]


def _rows(examples: Examples, without: int | None, mirror: bool) -> np.ndarray:
    return np.flatnonzero((examples.folds != without) & (mirror | ~examples.mirrored))
