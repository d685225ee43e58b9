"""Training from top to bottom: from images in folds to a model."""

import dataclasses
import logging
from collections.abc import Sequence
from time import monotonic

from msgspec.structs import replace

from detector.config import Settings
from detector.errors import DetectorError
from detector.evaluation.default_thresholds import choose_default_thresholds
from detector.model.model import Model
from detector.runtime.threads import map_on_threads
from detector.training.advice import warn_if_poor, warn_of_unused_boxes
from detector.training.batches import Stopwatch, split_into_batches
from detector.training.calibration import calibrate_template
from detector.training.dataset import TrainingSet
from detector.training.deep import spec as deep
from detector.training.fit import fit_templates
from detector.training.held_out import Trained, detect_held_out, score_held_out
from detector.training.mining import collect_examples
from detector.training.overlaps import cross_class_iou
from detector.training.refiner import fit_refiners, refine_held_out
from detector.training.rotated import spec as rotated
from detector.training.selection import (
    choose_families,
    choose_recipe,
    choose_window,
    simplify_recipe,
)
from detector.training.sliding import spec as sliding
from detector.training.spec import TemplateSpec
from detector.training.validation import cross_validate

log = logging.getLogger(__name__)

KINDS = (sliding, rotated, deep)  # each adds its specs, if the settings ask for them
_MINED, _VALIDATED = 0.45, 0.8  # the share of the time that has usually passed by then


def plan_templates(data: TrainingSet, settings: Settings, strict: bool = False) -> TrainingSet:
    """Add a spec for each template that is to be trained."""
    for kind in KINDS:
        data = kind.add_specs(data, settings).without_unscannable(strict)
    if data.from_crops:
        return choose_window(data, settings).with_mosaics(settings.seed)
    warn_of_unused_boxes(data)
    samples = [source.sample for source in data.sources]
    return dataclasses.replace(
        data, cross_class_iou=cross_class_iou(samples, settings.rotation > 0)
    )


def fit_model(data: TrainingSet, settings: Settings) -> Model:
    """Train a template for each spec, and set each label's threshold on held-out images."""
    for spec in data.specs:
        log.info("%s: %s.", spec.label, spec.generator)
    batches, trained, started = split_into_batches(data, settings), [], monotonic()
    for index, batch in enumerate(batches):
        if len(batches) > 1:
            log.info("Batch %d of %d.", index + 1, len(batches))
        trained += _train_batch(data, settings, batch, Stopwatch(started, index, len(batches)))
    if not trained:
        raise DetectorError("Every label is left out, so there is nothing to learn.")
    trained.sort(key=lambda each: data.specs.index(each.cache.spec))
    trained = choose_families(trained, data)

    found, templates = detect_held_out(trained, data), [each.template for each in trained]
    refiners = fit_refiners(trained, found, data, settings)
    held_out = score_held_out(trained, refine_held_out(found, refiners, templates), data)
    thresholds = choose_default_thresholds([each.label for each in templates], held_out)
    if settings.threshold is not None:
        thresholds = dict.fromkeys(thresholds, settings.threshold)
    if any(source.sample.is_partial for source in data.sources):
        log.warning("With partial marks few false alarms can be told, so precision looks too good.")
    for label, threshold in thresholds.items():
        warn_if_poor([t for t in trained if t.template.label == label], held_out, threshold)
    sizes = settings.min_size, settings.max_size
    return Model(
        settings=settings,
        templates=tuple(replace(t, generator=t.generator.with_sizes(*sizes)) for t in templates),
        thresholds=thresholds,
        refiners=refiners,
        from_crops=data.from_crops or bool(data.pasted),
        cross_class_iou=data.cross_class_iou,
        needs_colour=any(each.window.reads_colour for each in templates) and data.has_colour(),
        held_out=tuple(held_out.values()),
        category_ids=data.category_ids,
        fingerprints=data.fingerprints(),
    )


def _train_batch(
    data: TrainingSet, settings: Settings, batch: Sequence[TemplateSpec], stopwatch: Stopwatch
) -> list[Trained]:
    """Mine, validate, fit to every fold and to the mistakes made on them, and calibrate."""
    tasks = map_on_threads(
        lambda cache: (cache, choose_recipe(cache, data)), collect_examples(data, settings, batch)
    )
    stopwatch.say_time_left(_MINED)
    results = cross_validate(tasks, data.real)
    results = map_on_threads(lambda result: simplify_recipe(result, settings, data), results)
    stopwatch.say_time_left(_VALIDATED)
    tasks = [(cache, result.recipe) for (cache, _), result in zip(tasks, results, strict=True)]
    trained = []
    for template, result, (cache, _) in zip(fit_templates(tasks), results, tasks, strict=True):
        log.info("%s: chose %s.", template.label, result.recipe)
        template = calibrate_template(template, result, cache.background)
        trained.append(Trained(template, result, cache.without("latent", "jittered", "negatives")))
    return trained
