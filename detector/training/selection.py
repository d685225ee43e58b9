"""Choose, by held-out images, among the recipes that the settings leave open."""

import logging
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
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
from detector.training.fit import Recipe, gather_examples
from detector.training.held_out import Trained, detect_held_out, match_label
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
    caches = collect_examples(replace(data, sources=some), quick)
    results = cross_validate([(cache, Recipe.default(cache)) for cache in caches], some)
    usual, *others = recalls = [each.matches.recalls(_TRIAL_ALARMS) for each in results]
    better = [k for k, each in enumerate(others, 1) if is_better(each - TRIAL_BIAS, usual)]
    return replace(data, specs=[results[max(better or [0], key=lambda k: recalls[k].sum())].spec])


def choose_recipe(cache: ExampleCache, data: TrainingSet) -> Recipe:
    """Make the choices that must come before validation: mirroring, and the kernel's C and γ."""
    recipe, settings = Recipe.default(cache), cache.settings
    # A network's map is nearly the same for a mirror image, and a mirrored crop is no negative.
    if settings.mirror is None and not (data.from_crops or cache.spec.window.network):
        unmirrored = recipe._replace(mirror=False)
        if is_better(
            _rank_examples(cache, unmirrored) - MIRROR_BIAS, _rank_examples(cache, recipe)
        ):
            recipe = unmirrored  # mirror images are background, as for b and d
    return tune_kernel(cache, recipe) if settings.tune else recipe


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


def tune_kernel(cache: ExampleCache, recipe: Recipe) -> Recipe:
    """Search for the best C and γ around the recipe's. Near-copies stay on one side of a split."""
    if not recipe.has_kernel:
        log.warning("There is nothing to tune for the %s classifier.", recipe.classifier)
        return recipe
    vectors, signs, groups = gather_examples(cache, recipe)
    linear = fit_linear_stage(vectors, signs)
    vectors = fit_transform(cache.spec.window, [linear], vectors, cache.components).apply(vectors)
    kernel = scale_kernel(vectors, recipe.classifier, recipe.gamma, cache.settings.degree)
    costs = [recipe.cost * factor for factor in (0.1, 0.3, 1, 10)]
    gammas = [kernel.gamma * factor for factor in (0.25, 0.5, 1, 2)]
    try:
        best = search(vectors, signs, groups, kernel, costs, gammas, seed=cache.settings.seed)
    except DetectorError as error:
        log.warning("%s is not tuned, for want of images. %s", cache.spec.label, error)
        return recipe
    recipe = recipe._replace(cost=best.C, gamma=recipe.gamma * best.gamma / kernel.gamma)
    log.info("%s: tuning chose cost %g and gamma %g.", cache.spec.label, recipe.cost, recipe.gamma)
    return recipe


def choose_families(trained: Sequence[Trained], data: TrainingSet) -> list[Trained]:
    """For each label that has templates of several families, keep one family's, or all."""
    families = defaultdict(set)
    for each in trained:
        families[each.template.label].add(each.validation.spec.family)
    if not (labels := [label for label, own in families.items() if len(own) > 1]):
        return list(trained)

    def keep(choices: dict[str, str]) -> list[Trained]:
        wanted = ((t, choices.get(t.template.label, "both")) for t in trained)
        return [each for each, choice in wanted if choice in ("both", each.validation.spec.family)]

    merits, single = {}, sorted(families[labels[0]])
    for choice in (*single, "both"):
        found = detect_held_out(keep(dict.fromkeys(labels, choice)), data)
        merits[choice] = {label: match_label(trained, found, label).merits() for label in labels}
    pooled = {choice: np.concatenate(list(own.values())) for choice, own in merits.items()}
    usual = max(single, key=lambda choice: pooled[choice].sum())
    choices = choose_for_labels(
        merits, "both" if is_better(pooled["both"], pooled[usual]) else usual
    )
    for label, choice in choices.items():
        means = (
            f"{k} {own[label].sum() / max(len(own[label]), 1):.3f}" for k, own in merits.items()
        )
        log.info("%s: keeping %s. Held-out mAP: %s.", label, choice, ", ".join(means))
    return keep(choices)
