"""Training of the kinds that slide, upright or rotated, from top to bottom."""

import logging
from collections.abc import Sequence
from time import monotonic

from detector.config import Settings
from detector.runtime.threads import map_on_threads
from detector.training.advice import warn_of_unused_boxes
from detector.training.batches import Stopwatch, split_into_batches
from detector.training.calibration import calibrate_template
from detector.training.dataset import TrainingSet
from detector.training.fit import fit_templates
from detector.training.held_out import Trained
from detector.training.mining import collect_examples
from detector.training.rotated import spec as rotated
from detector.training.rotated.heads import confirm_head
from detector.training.selection import choose_recipe, choose_window, simplify_recipe
from detector.training.sliding import spec as upright
from detector.training.spec import TemplateSpec
from detector.training.validation import cross_validate

log = logging.getLogger(__name__)

_MINED, _VALIDATED = 0.45, 0.8  # the share of the time that has usually passed by then


def plan_templates(data: TrainingSet, settings: Settings) -> TrainingSet:
    """Add a spec for each template that is to be trained."""
    data = (rotated if settings.rotation else upright).add_specs(data, settings)
    data = data.without_unscannable([spec.generator.count_windows for spec in data.specs])
    if data.from_crops:
        return choose_window(data, settings).with_mosaics(settings.seed)
    warn_of_unused_boxes(data)
    return data


def train_sliding(data: TrainingSet, settings: Settings) -> tuple[list[Trained], TrainingSet]:
    """Return a template for each label and shape, and the data with any rotated boxes found."""
    data = plan_templates(data, settings)
    for spec in data.specs:
        log.debug("%s: %s.", spec.label, spec.generator)
    batches, trained, started = split_into_batches(data, settings), [], monotonic()
    for index, batch in enumerate(batches):
        trained += _train_batch(data, settings, batch, Stopwatch(started, index, len(batches)))
    return sorted(trained, key=lambda each: data.specs.index(each.validation.spec)), data


def _train_batch(
    data: TrainingSet, settings: Settings, batch: Sequence[TemplateSpec], stopwatch: Stopwatch
) -> list[Trained]:
    """Mine, validate, fit to every fold and to the mistakes made on them, and calibrate."""
    tasks = map_on_threads(
        lambda cache: (cache, choose_recipe(cache, data)), collect_examples(data, settings, batch)
    )
    stopwatch.say_time_left(_MINED)
    results, fitted = cross_validate(tasks, data)
    results = map_on_threads(lambda result: simplify_recipe(result, settings, data), results)
    stopwatch.say_time_left(_VALIDATED)
    if not data.is_trial:
        tasks = [(cache, result.recipe) for (cache, _), result in zip(tasks, results, strict=True)]
        fitted = dict(enumerate(fit_templates(tasks)))
    trained = []
    for k, template in fitted.items():
        template = calibrate_template(template, results[k], tasks[k][0].background)
        trained.append(Trained(confirm_head(template, results[k]), results[k]))
    return trained
