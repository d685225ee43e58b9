"""Training on a network, from top to bottom. All the labels share each stage but the last.

This is the R-CNN family's recipe on frozen features: a head proposes boxes of any label, ridge
regression moves them, and a Gaussian SVM for each label scores them.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from msgspec import structs

from detector.config import Settings
from detector.errors import DetectorError
from detector.features import DEEP_FEATURES
from detector.features.window import Window
from detector.model.kernel_machine import KernelMachine, decide_together
from detector.model.plane import Plane
from detector.model.proposals.dense import Dense
from detector.model.template import Candidates, Template
from detector.networks import FAST
from detector.runtime.cluster import map_on_cluster
from detector.runtime.progress import track
from detector.training.calibration import calibrate_together
from detector.training.dataset import Source, TrainingSet
from detector.training.deep.generator import fit_generators
from detector.training.deep.machines import fit_classifiers, with_projection
from detector.training.deep.network import choose_input_size, fit_network
from detector.training.deep.plan import make_plan
from detector.training.deep.pooling import pool_view
from detector.training.deep.regions import GRID, Regions
from detector.training.deep.views import View, plan_crowded_views, plan_views
from detector.training.fit import LabelledVectors, Recipe
from detector.training.held_out import Trained
from detector.training.hyperparameters import DEEP_EFFORTS, EFFORTS, HEAD_WEIGHT
from detector.training.overlaps import overlap_limits
from detector.training.rotated.alignment import Symmetry, outline_objects
from detector.training.selection import choose_for_labels, is_better, tune_kernel
from detector.training.spec import TemplateSpec
from detector.training.validation import Validation, choose_folds

_COST_OF_OTHERS = 1.5  # on the pixels of any backbone but the fast one, so that it gets fewer views


def train_deep(data: TrainingSet, settings: Settings) -> tuple[list[Trained], TrainingSet]:
    """Return a template for each label, and the data with any rotated boxes that were found."""
    shapes: dict[str, Symmetry] = {}
    if settings.rotation:
        data, shapes = outline_objects(data, settings.rotation)
    data, window, views = _prepare_network(data, settings)
    plan = make_plan(data, views, window, settings)
    folds = choose_folds(data, None, EFFORTS[settings.effort].held_out_objects)
    generators, projection = fit_generators(data, views, plan, folds, settings)
    regions, held = _pool_views(views, partial(pool_view, plan, generators, projection))
    _check_background(regions, data.labels)

    specs = _make_specs(data, generators[None], shapes)
    recipe = _choose_recipe(regions, data.labels, settings)
    results, classifiers = _validate(specs, regions, held, settings, recipe)
    if not data.is_trial:
        if settings.mirror is None:  # a mirror image may be another label, or no object
            unmirrored, _ = _validate(specs, regions, held, settings, recipe._replace(mirror=False))
            results = _choose_mirroring(results, unmirrored)
        classifiers = fit_classifiers(regions, [each.recipe for each in results], settings, None)
    templates = [
        _make_template(result.spec, result.recipe, with_projection(classifier, projection))
        for result, classifier in zip(results, classifiers, strict=True)
    ]
    return list(map(Trained, calibrate_together(templates, results), results)), data


def _prepare_network(
    data: TrainingSet, settings: Settings
) -> tuple[TrainingSet, Window, list[View]]:
    """Return the images that the network can take, the window on its map, and their views."""
    from detector.networks.building import build_backbone  # slow to import, and HOG needs none

    backbone, effort = build_backbone(settings.backbone or FAST), DEEP_EFFORTS[settings.effort]
    input_size = choose_input_size(data, backbone)
    data = data.without_unscannable([input_size.shape])
    network, side = fit_network(data, backbone, input_size), GRID + 2
    window = Window(DEEP_FEATURES, settings.cell or 4, side, side, GRID, GRID, network=network)
    pixels = np.mean([math.prod(input_size.shape(s.sample.size)) for s in data.sources])
    pixels *= backbone.stride**2 * (_COST_OF_OTHERS if backbone.name != FAST else 1)
    views = plan_views(data.sources, min(effort.pixels / pixels, effort.views), settings)
    return data, window, views + ([] if data.is_trial else plan_crowded_views(views, settings.seed))


def _pool_views(
    views: Sequence[View], pool: Callable[[View], tuple[Regions, Candidates | None]]
) -> tuple[Regions, dict[Source, Candidates]]:
    """Return the boxes of all the views, and the candidates in the held-out images."""
    pooled = track(map_on_cluster(pool, views), "Scoring proposals", len(views))
    regions, found = zip(*pooled, strict=True)
    pairs = zip(views, found, strict=True)
    return Regions.joined(regions), {view.source: own for view, own in pairs if own is not None}


def _make_specs(
    data: TrainingSet, generator: Dense, shapes: Mapping[str, Symmetry]
) -> list[TemplateSpec]:
    specs = []
    for label in data.labels:
        per_image = [s.sample.boxes_of(label, generator.reports_angles) for s in data.sources]
        spec = TemplateSpec(label, generator, overlap_limits(per_image))
        if shape := shapes.get(label):
            own = structs.replace(generator, roundness=shape.roundness)
            spec = replace(spec, generator=own, has_true_angles=shape.is_annotated)
        specs.append(spec)
    return specs


def _check_background(regions: Regions, labels: Sequence[str]) -> None:
    for label, signs in zip(labels, regions.signs.T, strict=True):
        if not (signs < 0).any():
            raise DetectorError(
                f"The images give no background to learn {label} from. "
                "Add images, some of them without it."
            )


def _choose_recipe(regions: Regions, labels: Sequence[str], settings: Settings) -> Recipe:
    recipe = Recipe.default(settings)
    if not settings.tune:
        return recipe
    commonest = (regions.signs > 0).sum(axis=0).argmax()
    own = regions[regions.signs[:, commonest] != 0]
    examples = LabelledVectors(own.vectors, own.signs[:, commonest].astype(float), own.groups)
    return tune_kernel(labels[commonest], examples, recipe, settings)


def _validate(
    specs: Sequence[TemplateSpec],
    regions: Regions,
    held: Mapping[Source, Candidates],
    settings: Settings,
    recipe: Recipe,
) -> tuple[list[Validation], list[KernelMachine | Plane]]:
    """Fit classifiers without each fold, and score its proposals. Also return the last ones."""
    results, classifiers = [Validation(spec, recipe) for spec in specs], []
    for fold in sorted({source.fold for source in held}):
        classifiers = fit_classifiers(regions, [recipe] * len(specs), settings, fold)
        for source, found in held.items():
            if source.fold != fold:
                continue
            bare = replace(found, vectors=found.vectors[:, :0])
            bare = bare if recipe.fit_boxes else replace(bare, boxes=bare.windows)
            for result, own in zip(
                results, decide_together((*classifiers,), found.vectors), strict=True
            ):
                own = own + HEAD_WEIGHT * (found.proposal_decisions - own)
                result.found[source] = replace(bare, decisions=own)
    return results, classifiers


def _choose_mirroring(
    mirrored: Sequence[Validation], plain: Sequence[Validation]
) -> list[Validation]:
    options = {True: mirrored, False: plain}
    merits = {k: {r.spec.label: r.matches.merits() for r in own} for k, own in options.items()}
    pooled = {k: np.concatenate(list(own.values())) for k, own in merits.items()}
    choices = choose_for_labels(merits, usual=not is_better(pooled[False], pooled[True]))
    return [options[choice][index] for index, choice in enumerate(choices.values())]


def _make_template(
    spec: TemplateSpec, recipe: Recipe, classifier: KernelMachine | Plane
) -> Template:
    assert isinstance(spec.generator, Dense)
    return recipe.make_template(
        spec, spec.generator, classifier, spec.generator.regressors[0] if recipe.fit_boxes else None
    )
