"""Choose, by held-out images, among the recipes that the settings leave open."""

import logging
import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import TypeVar

import numpy as np
from msgspec import structs

from detector.config import Settings
from detector.errors import DetectorError
from detector.svm.tuning import search
from detector.training.classifiers import fit_linear_stage, scale_kernel
from detector.training.dataset import Role, TrainingSet
from detector.training.examples import ExampleCache
from detector.training.fit import LabelledVectors, Recipe, default_recipe, gather_examples
from detector.training.hyperparameters import LEAST_GAIN, MIRROR_BIAS, STANDARD_ERRORS, TRIAL_BIAS
from detector.training.matches import Matches
from detector.training.mining import collect_examples
from detector.training.transforms import fit_transform
from detector.training.validation import Validation, cross_validate

log = logging.getLogger(__name__)

Choice = TypeVar("Choice")

_TRIAL_IMAGES = {Role.CROP: 400, Role.SCENE: 100}  # of each label, on which windows are compared
_TRIAL_ALARMS = (2, 5, 12, 30)  # in one fold of those: about 1e-5 to 1e-4 of its scenes' windows


def is_better(merits: np.ndarray, usual: np.ndarray) -> bool:
    """Return whether an alternative beats the usual choice by more than chance.

    Both have a merit from 0 to 1 for each held-out object, whose mean is about an average
    precision. This is a paired test on those, and the gain must also be worth having.
    """
    gains = merits - usual
    if len(gains) < 2:
        return False
    chance = STANDARD_ERRORS * gains.std(ddof=1) / math.sqrt(len(gains))
    return bool(gains.mean() > max(LEAST_GAIN, chance))


def choose_for_labels(
    merits: Mapping[Choice, Mapping[str, np.ndarray]], usual: Choice
) -> dict[str, Choice]:
    """Give each label the `usual` choice, unless another is better for it by more than chance.

    A label has few held-out objects, so it should mostly take what suits the whole model.
    """
    choices = {}
    for label, own in merits[usual].items():
        best = max(merits, key=lambda choice: merits[choice][label].sum())
        choices[label] = best if is_better(merits[best][label], own) else usual
    return choices


def choose_window(data: TrainingSet, settings: Settings) -> TrainingSet:
    """Keep the first spec of a set of crops, unless another misses fewer in a quick trial."""
    if len(data.specs) == 1:
        return data
    kinds = defaultdict(list)
    for source in data.sources:
        kinds[source.role, source.sample.labels].append(source)
    some = [
        each
        for (role, _), own in kinds.items()
        for each in own[:: -(-len(own) // _TRIAL_IMAGES[role])]
    ]
    quick = structs.replace(settings, effort="quick", classifier="gaussian", rounds=1)
    caches = collect_examples(trial := replace(data, sources=some), quick)
    results, _ = cross_validate([(cache, default_recipe(cache)) for cache in caches], trial)
    usual, *others = recalls = [each.matches.recalls(_TRIAL_ALARMS) for each in results]
    better = [k for k, each in enumerate(others, 1) if is_better(each - TRIAL_BIAS, usual)]
    return replace(data, specs=[results[max(better or [0], key=lambda k: recalls[k].sum())].spec])


def choose_recipe(cache: ExampleCache, data: TrainingSet) -> Recipe:
    """Make the choices that must come before validation: mirroring, and the kernel's C and γ."""
    recipe, settings = default_recipe(cache), cache.settings
    if settings.mirror is None and not data.from_crops:  # a mirrored crop is no negative
        unmirrored = recipe._replace(mirror=False)
        if is_better(
            _rank_examples(cache, unmirrored) - MIRROR_BIAS, _rank_examples(cache, recipe)
        ):
            recipe = unmirrored  # mirror images are background, as for b and d
    return tune_on_examples(cache, recipe) if settings.tune else recipe


def tune_on_examples(cache: ExampleCache, recipe: Recipe) -> Recipe:
    """Call `tune_kernel` on a template's examples, as its kernel would see them."""
    vectors, signs, groups = gather_examples(cache, recipe)
    linear = fit_linear_stage(vectors, signs)
    vectors = fit_transform(cache.spec.window, [linear], vectors, cache.components).apply(vectors)
    return tune_kernel(
        cache.spec.label, LabelledVectors(vectors, signs, groups), recipe, cache.settings
    )


def _rank_examples(cache: ExampleCache, recipe: Recipe) -> np.ndarray:
    """Return the precision at each positive of one fold, by a linear SVM of the other folds."""
    fold, parts = np.bincount(cache.positives.folds).argmax(), (cache.positives, cache.negatives)
    if any((part.folds == fold).all() for part in parts):
        return np.empty(0)
    linear = fit_linear_stage(*gather_examples(cache, recipe, int(fold))[:2])
    hits, alarms = (linear.decide(p.vectors)[(p.folds == fold) & ~p.mirrored] for p in parts)
    hits = hits[:: math.ceil(cache.quota.positives / 2)]  # copies are no further evidence
    return Matches(hits, np.ones(len(hits)), alarms + 1).precisions()  # by the SVM's margin


def simplify_recipe(result: Validation, settings: Settings, data: TrainingSet) -> Validation:
    """Drop box regression or the kernel, where held-out images do better without."""

    def better(other: Validation) -> Validation:
        return other if is_better(other.matches.merits(), result.matches.merits()) else result

    if settings.fit_boxes is None and result.recipe.fit_boxes and not data.from_crops:
        result = better(result.without_regression())
    if settings.classifier is None and not data.from_crops and not result.spec.regresses:
        result = better(result.as_linear())
    return result


def tune_kernel(
    label: str, examples: LabelledVectors, recipe: Recipe, settings: Settings
) -> Recipe:
    """Search for the best C and γ around the recipe's. Near-copies stay on one side of a split."""
    if not recipe.has_kernel:
        log.warning("There is nothing to tune for the %s classifier.", recipe.classifier)
        return recipe
    kernel = scale_kernel(examples.vectors, recipe.classifier, recipe.gamma, settings.degree)
    costs = [recipe.cost * factor for factor in (0.1, 0.3, 1, 10)]
    gammas = [kernel.gamma * factor for factor in (0.25, 0.5, 1, 2)]
    try:
        best = search(*examples, kernel, costs, gammas, seed=settings.seed)
    except DetectorError as error:
        log.warning("%s is not tuned, for lack of images. %s", label, error)
        return recipe
    recipe = recipe._replace(cost=best.C, gamma=recipe.gamma * best.gamma / kernel.gamma)
    log.info("%s: tuning chose cost %g and gamma %g.", label, recipe.cost, recipe.gamma)
    return recipe
