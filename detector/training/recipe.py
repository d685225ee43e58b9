"""Training from top to bottom: from images in folds to a model."""

import dataclasses
import logging

from msgspec.structs import replace

from detector.config import Settings
from detector.errors import DetectorError
from detector.evaluation.default_thresholds import choose_default_thresholds
from detector.model.model import Model
from detector.training.advice import advise_untried, warn_if_poor
from detector.training.dataset import TrainingSet
from detector.training.domain import measure_domain
from detector.training.held_out import Trained, detect_held_out, score_held_out
from detector.training.methods import wanted_rotation
from detector.training.overlaps import cross_class_iou
from detector.training.race import run_race
from detector.training.refiner import fit_refiners, refine_held_out
from detector.wording import first_few

log = logging.getLogger(__name__)


def fit_model(data: TrainingSet, settings: Settings) -> Model:
    """Train each label in the way that suits it, and set its threshold on held-out images."""
    wants_angles = bool(wanted_rotation(data, settings))
    race, trained = run_race(data, settings), list[Trained]()
    for method, labels in race.winners.items():
        if race.trials:
            log.info("Training %s in full, for %s.", method.name, first_few(labels))
        own, seen = method.train(dataclasses.replace(data, labels=labels))
        trained, data = trained + own, dataclasses.replace(seen, labels=data.labels)
    trained.sort(key=lambda each: data.labels.index(each.template.label))
    if not trained:
        raise DetectorError("Every label is left out, so there is nothing to learn.")
    samples = [source.sample for source in data.sources]
    has_angles = any(each.template.generator.reports_angles for each in trained)
    most_iou = 1.0 if data.from_crops else cross_class_iou(samples, has_angles)
    found, templates = detect_held_out(trained, most_iou), [each.template for each in trained]
    refiners = fit_refiners(trained, found, data, settings)
    held_out = score_held_out(trained, refine_held_out(found, refiners, templates), data)
    thresholds = choose_default_thresholds([each.label for each in templates], held_out)
    if settings.threshold is not None:
        thresholds = dict.fromkeys(thresholds, settings.threshold)
    if any(source.sample.is_partial for source in data.sources):
        log.warning("Partial annotations reveal few false alarms, so precision is overestimated.")
    sizes = settings.min_size, settings.max_size
    from_crops = data.from_crops or bool(data.pasted)
    needs_colour = any(each.window.reads_colour for each in templates) and data.has_colour()
    model = Model(
        settings=settings,
        templates=tuple(replace(t, generator=t.generator.with_sizes(*sizes)) for t in templates),
        thresholds=thresholds,
        refiners=refiners,
        from_crops=from_crops,
        cross_class_iou=most_iou,
        needs_colour=needs_colour,
        exports_angles=wants_angles,
        domain=None if from_crops else measure_domain(data.samples, needs_colour),
        held_out=tuple(held_out.values()),
        category_ids=data.category_ids,
        fingerprints=data.fingerprints(),
    )
    warn_if_poor(trained, model, advise_untried(data, settings))
    race.log_table()
    return model
