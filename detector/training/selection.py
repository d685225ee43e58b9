"""Choose by held-out images among the recipes that the settings leave open."""

import logging
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from statistics import fmean

import numpy as np
from msgspec import structs

from detector.config import Settings
from detector.errors import DetectorError
from detector.evaluation.held_out import held_out_average_precision
from detector.features import GREY_FEATURES
from detector.model.template import Template
from detector.runtime.threads import map_on_threads
from detector.svm.points import Form, Points
from detector.svm.tuning import search
from detector.training.calibration import score
from detector.training.dataset import FOLDS, Source, TrainingSet
from detector.training.effort import Effort
from detector.training.examples import ExampleCache, extract_examples
from detector.training.fit import Recipe, fit_screen, fit_template, kernel_for, table
from detector.training.held_out import distinct_objects, held_out_scores
from detector.training.mining import Hardest
from detector.training.transforms import fit_transform
from detector.training.validation import Attempt, ValidationResult, validate

log = logging.getLogger(__name__)

_CLEAR_GAIN = 0.01  # in score, plus the worth of half an object, for a change to be made
_AP_DEVIATION = 0.4  # of average precision, over the root of the number of objects
_CLEAR_SHARE = 0.9  # of the usual window's loss on crops, for another to replace it
_SLIGHT_LOSS = 0.02  # where all windows are nearly perfect, the usual one stays
_ALIKE = 1.05  # in squared distance
_TRIAL_CROPS = 400  # of each kind, and scenes, on which windows are compared


def choose_recipes(caches: Sequence[ExampleCache], data: TrainingSet) -> list[Attempt]:
    """Fold by fold, try the default recipe and its rivals. A rival goes on only while it leads."""
    starts = [(cache, _first_recipe(cache)) for cache in caches]
    running = map_on_threads(lambda start: _attempts(*start, data), starts)
    labels = {cache.spec.label for cache in caches}
    folds = {label: _folds_for(label, caches, data.real) for label in labels}
    for fold in sorted({fold for each in folds.values() for fold in each}):
        due = [own for own in running if fold in folds[own[0].cache.spec.label]]
        validated = iter(validate([each for own in due for each in own], data.sources, fold))
        for own in due:
            default, *rivals = islice(validated, len(own))
            if rivals and default.result.objects and (template := default.template):
                least = score(default.result, template) + _CLEAR_GAIN / 2
                rivals = [each for each in rivals if score(each.result, template) > least]
            own[:] = default, *rivals
    return map_on_threads(lambda own: _best(own, data), running)


def _first_recipe(cache: ExampleCache) -> Recipe:
    recipe = Recipe.default(cache)
    return tuned(cache, recipe) if cache.settings.tune else recipe


def _attempts(cache: ExampleCache, default: Recipe, data: TrainingSet) -> list[Attempt]:
    """The default recipe, then each change to it that shows promise with a linear classifier."""
    settings, rivals = cache.settings, []
    # A network's map is nearly the same for a mirror image, and a mirrored crop is no negative.
    sliding = None if cache.spec.window.network or data.from_crops else settings.without_deep()
    if sliding and not sliding.features and default.features != GREY_FEATURES:
        rivals.append(default._replace(features=GREY_FEATURES))
    if sliding and settings.mirror is None:
        rivals.append(default._replace(mirror=False))
    most = Effort.of(settings).rival_loss
    if rivals and 0 < most < math.inf:
        usual, *losses = (
            hinge_loss(cache, each._replace(classifier="linear")) for each in (default, *rivals)
        )
        rivals = [each for each, loss in zip(rivals, losses, strict=True) if loss < most * usual]
    if len(cache.turned):
        rivals.append(default._replace(quarter_turns=True))
    return [
        Attempt(cache, ValidationResult(cache.spec, default), Hardest(cache.quota.negatives // 2)),
        *(Attempt(cache, ValidationResult(cache.spec, each)) for each in rivals if most),
    ]


def turned_look_alike(cache: ExampleCache) -> bool:
    """Whether a turned object is about as near to those of other folds as one that is not."""
    if not len(cache.turned):
        return False
    fold = np.bincount(cache.positives.folds).argmax()
    others = cache.positives.vectors[cache.positives.folds != fold][:2000]
    distances = []
    for part in (cache.positives, cache.turned):
        own = part.vectors[part.folds == fold][:200]
        if not len(own) or not len(others):
            return False
        left, right = (Points.of(each).tile(Form.BYTES) for each in (own, others))
        distances.append(
            np.median(left.norms + (right.norms - 2 * left.products(right)).min(axis=1))
        )
    return bool(distances[1] < _ALIKE * distances[0])


def hinge_loss(cache: ExampleCache, recipe: Recipe) -> float:
    """On one fold's examples, when fitted to the others: a quick guide, which needs no scan."""
    parts = {1: cache.positives, -1: cache.negatives}
    fold = np.bincount(cache.positives.folds).argmax()
    held = {sign: part[(part.folds == fold) & ~part.mirrored] for sign, part in parts.items()}
    if not all(held.values()) or any((part.folds == fold).all() for part in parts.values()):
        return math.inf
    template = fit_template(cache, recipe._replace(fit_boxes=False), int(fold))
    margins = (
        sign * template.classifier.decide(part.vectors & template.window.mask)
        for sign, part in held.items()
    )
    return sum(float((1 - each).clip(0).mean()) for each in margins)


def choose_window(data: TrainingSet, settings: Settings) -> TrainingSet:
    """Keep the first spec of a set of crops, unless another has a clearly lower loss."""
    if len(data.specs) == 1:
        return data
    kinds = defaultdict(list)
    for source in data.sources:
        kinds[source.sample.labels].append(source)
    some = [each for own in kinds.values() for each in own[:: len(own) // _TRIAL_CROPS + 1]]
    quick = structs.replace(settings, effort="quick", classifier="gaussian")
    caches = extract_examples(replace(data, sources=some), quick)
    losses = map_on_threads(lambda cache: hinge_loss(cache, Recipe.default(cache)), caches)
    losses[0] = _CLEAR_SHARE * losses[0] - _SLIGHT_LOSS
    return replace(data, specs=[caches[int(np.argmin(losses))].spec])


def _folds_for(label: str, caches: Sequence[ExampleCache], sources: Sequence[Source]) -> list[int]:
    """The first few that leave something to learn from, those that hold the label first."""
    counts = {
        fold: distinct_objects([source for source in sources if source.fold == fold], label)
        for fold in {source.fold for source in sources}
    }
    own = [cache for cache in caches if cache.spec.label == label]
    enough = Effort.of(caches[0].settings).held_out_objects
    chosen: list[int] = []
    for fold in sorted(counts, key=lambda fold: (not counts[fold], fold))[:FOLDS]:
        rest = [(part.folds != fold).any() for c in own for part in (c.positives, c.negatives)]
        if all(rest) and sum(counts[each] for each in chosen) < enough:
            chosen.append(fold)
    return chosen


def _best(attempts: Sequence[Attempt], data: TrainingSet) -> Attempt:
    """With the result of the recipe that does best, each change from the default clearly so."""
    default, *rivals = attempts
    best, settings, template = default.result, default.cache.settings, default.template
    if template is None:
        return default

    def better(rival: ValidationResult) -> ValidationResult:
        gain = score(rival, template) - score(best, template)
        return rival if gain > _CLEAR_GAIN + best.noise else best

    for rival in rivals:
        best = better(rival.result)
    if settings.fit_boxes is None and best.recipe.fit_boxes:
        best = better(best.without_regression())
    if settings.classifier is None and not data.from_crops and not best.spec.aligns:
        best = better(best.as_linear())
    return default._replace(result=best)


def tuned(cache: ExampleCache, recipe: Recipe) -> Recipe:
    """With the best C and γ around its own. Near-copies stay on one side of every split."""
    if not recipe.has_kernel:
        log.warning("There is nothing to tune for the %s classifier.", recipe.classifier)
        return recipe
    vectors, signs, groups = table(cache, recipe)
    screen = fit_screen(vectors, signs)
    vectors = fit_transform(cache.spec.window, [screen], vectors, cache.components).apply(vectors)
    kernel = kernel_for(vectors, recipe, cache.settings.degree)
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


def choose_features(
    templates: Sequence[Template], results: Sequence[ValidationResult], data: TrainingSet
) -> tuple[tuple[Template, ...], list[ValidationResult]]:
    """For each label that has both kinds: the templates that slide, the deep one, or all.

    One label has few held-out objects, so it takes the kind that suits the model as a whole,
    unless another is better by more than chance.
    """
    pairs = list(zip(templates, results, strict=True))
    deep, sliding = ({t.label for t in templates if bool(t.proposer) is k} for k in (True, False))
    if not (labels := [label for label in data.labels if label in deep & sliding]):
        return tuple(templates), list(results)

    def chosen(kinds: dict[str, str]) -> tuple[tuple[Template, ...], list[ValidationResult]]:
        kept = [(t, r) for t, r in pairs if kinds.get(t.label) != ("HOG" if t.proposer else "deep")]
        return tuple(t for t, _ in kept), [r for _, r in kept]

    ap50: dict[str, dict[str, float]] = {}
    for kind in ("HOG", "deep", "both"):
        held_out = held_out_scores(*chosen(dict.fromkeys(labels, kind)), data)
        ap50[kind] = dict.fromkeys(labels, 0.0)
        ap50[kind] |= {each.label: held_out_average_precision(each) for each in held_out}
    objects, kinds = {each.label: each.objects for each in held_out}, {}
    usual = max(ap50, key=lambda k: fmean(ap50[k].values()) - _CLEAR_GAIN * (k == "both"))
    for label in labels:
        chance = _AP_DEVIATION / math.sqrt(objects.get(label) or 1)
        merits = {kind: ap50[kind][label] - chance * (kind != usual) for kind in ap50}
        kinds[label] = max(merits, key=merits.__getitem__)
        listing = ", ".join(f"{kind} {figures[label]:.3f}" for kind, figures in ap50.items())
        log.info("%s: keeping %s. Held-out AP50: %s.", label, kinds[label], listing)
    return chosen(kinds)
