"""`detector.train`, and the recipe from top to bottom."""

import logging
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from threading import Event
from time import monotonic
from typing import Any

import numpy as np
from msgspec.structs import replace

from detector.config import Settings, make_settings
from detector.datasets.annotated import Boxes, ImagesOfBoxes
from detector.datasets.crops import Images
from detector.detection.detector import Detector, load
from detector.errors import DetectorError, ImageError, SettingsError
from detector.model.model import HeldOut, Model
from detector.model.template import Template
from detector.runtime.libraries import single_threaded_blas, single_threaded_opencv
from detector.runtime.progress import Progress, report_progress
from detector.runtime.threads import limit_threads, map_on_threads
from detector.training.batches import in_batches
from detector.training.calibration import best_threshold, finished
from detector.training.dataset import TrainingSet
from detector.training.deep import check_deep, with_deep_specs
from detector.training.effort import Stopwatch
from detector.training.examples import ExampleCache, extract_examples
from detector.training.fit import fit_templates
from detector.training.held_out import held_out_scores
from detector.training.inputs import from_boxes, from_crops
from detector.training.levels import with_fewest_levels
from detector.training.mining import mine
from detector.training.selection import (
    choose_features,
    choose_recipes,
    choose_window,
    turned_look_alike,
)
from detector.training.template_spec import TemplateSpec
from detector.training.unmarked import likely_unmarked
from detector.training.validation import Attempt, ValidationResult
from detector.wording import first_few

log = logging.getLogger(__name__)

PathLike = str | os.PathLike[str]

_MINED, _VALIDATED = 0.45, 0.8  # the share of the time that has usually passed by then
_POOR = 0.7  # recall or precision


def train(
    positives: Images | None = None,
    negatives: Images | None = None,
    *,
    boxes: Boxes | None = None,
    images: ImagesOfBoxes | None = None,
    split: str | None = None,
    labels: str | Sequence[str] | None = None,
    config: Settings | Mapping[str, Any] | PathLike | None = None,
    strict: bool = False,
    jobs: int | None = None,
    start_from: Detector | PathLike | None = None,
    progress: Progress | None = None,
    cancel: Event | None = None,
    **settings: Any,
) -> Detector:
    """Train from `positives` and `negatives`, or from `boxes` and optionally `negatives`.

    Args:
        positives: crops that each show one object: a folder, or a list of paths, arrays or
            Pillow images.
        negatives: crops or whole images without the object, in the same forms.
        boxes: in place of `positives`: an annotation file or folder, or several; or for each of
            `images` an array of boxes, a mapping from labels to such arrays, or `Detections`.
        images: the folder of the annotated images if they are not found, or the images.
        split: the part of the annotations to use; by default the training part.
        labels: the labels to learn, by default all; with crops, the object's name.
        config: `Settings`, a mapping of them, or a TOML file.
        strict: stop at an image that cannot be read, where the default is to skip it.
        jobs: threads; by default every core. The model does not depend on it.
        start_from: a model whose other labels are kept as they are.
        progress: called with a stage's name, the number of its images done, and their total.
        cancel: once it is set, training soon raises `Cancelled`.
        settings: any field of `Settings`, which overrides `config`.
    """
    if "label" in settings:
        raise SettingsError("The argument is `labels`, for one name or for a list.")
    chosen = make_settings(config, **settings)
    names = [] if labels is None else [str(name) for name in np.atleast_1d(labels)]
    earlier = start_from if isinstance(start_from, Detector | None) else load(start_from)
    if earlier and not chosen.pixel_range:  # its other labels need theirs
        chosen = make_settings(chosen, pixel_range=earlier.model.settings.pixel_range)
    # They may be read again.
    positives, negatives = (
        list(x) if isinstance(x, Iterator) else x for x in (positives, negatives)
    )

    def read() -> TrainingSet:
        if boxes is not None and positives is None:
            return from_boxes(boxes, images, split, negatives, names, chosen, strict)
        if boxes is not None or positives is None or negatives is None:
            raise SettingsError("Train from positives and negatives (--pos, --neg), or from boxes.")
        if images is not None or split or chosen.fit_boxes:
            log.warning("With crops, `images`, `split` and `fit_boxes` have no effect.")
        return crop_set(positives, negatives, names, chosen, strict)

    with (
        limit_threads(jobs),
        report_progress(progress, cancel),
        single_threaded_opencv,
        single_threaded_blas,
    ):
        check_deep(chosen)
        model = _fit_to_what_lasts(read, chosen)
    return Detector(earlier.model.updated(model) if earlier else model)


def _fit_to_what_lasts(read: Callable[[], TrainingSet], settings: Settings) -> Model:
    """If an image is lost on the way, start again. Reading then names it, and skips it."""
    data = read()
    while True:
        try:
            return fit_model(data, settings)
        except ImageError as error:
            before, data = len(data.samples), read()
            if len(data.samples) >= before:
                raise
            log.warning("%s Training starts again without it.", error)


def crop_set(
    positives: Images, negatives: Images, labels: Sequence[str], settings: Settings, strict: bool
) -> TrainingSet:
    data = from_crops(positives, negatives, labels, settings, strict)
    if not data.from_crops:
        return data
    return choose_window(data, settings).with_mosaics(settings.seed)


def fit_model(data: TrainingSet, settings: Settings) -> Model:
    if settings.is_deep:
        data = with_deep_specs(data, settings)
    for spec in data.specs:
        log.info("%s: %s.", spec.label, spec.scales)
    fitted, attempts = _fit_in_batches(data, settings)
    results = (
        [each.result for each in attempts] if data.from_crops else with_fewest_levels(attempts)
    )
    finishing = list(zip(fitted, results, attempts, strict=True))
    templates = tuple(map_on_threads(lambda each: _finished(*each), finishing))
    templates, results = choose_features(templates, results, data)
    held_out = held_out_scores(templates, results, data)
    by_label = {each.label: each for each in held_out}
    thresholds = {each.label: best_threshold(by_label.get(each.label)) for each in templates}
    if settings.threshold is not None:
        thresholds = dict.fromkeys(thresholds, settings.threshold)
    if any(source.sample.is_partial for source in data.sources):
        log.warning("With partial marks few false alarms can be told, so precision looks too good.")
    for label, threshold in thresholds.items():
        own = [each for each in attempts if each.result.spec.label == label]
        _warn_if_poor(label, by_label.get(label), threshold, own)
    return Model(
        settings=settings,
        templates=tuple(
            replace(each, scales=each.scales.limited(settings.min_size, settings.max_size))
            for each in templates
        ),
        thresholds=thresholds,
        from_crops=data.from_crops or bool(data.pasted),
        rival_iou=data.rival_iou,
        needs_colour=any(each.window.reads_colour for each in templates) and data.has_colour(),
        held_out=held_out,
        category_ids=data.category_ids,
        fingerprints=data.fingerprints(),
    )


def _fit_in_batches(
    data: TrainingSet, settings: Settings
) -> tuple[Sequence[Template], Sequence[Attempt]]:
    """In the order of the specs."""
    batches, fitted, started = in_batches(data, settings), [], monotonic()
    for index, batch in enumerate(batches):
        if len(batches) > 1:
            log.info("Batch %d of %d.", index + 1, len(batches))
        fitted += _fit_batch(data, settings, batch, Stopwatch(started, index, len(batches)))
    if not fitted:
        raise DetectorError("Every label is left out, so there is nothing to learn.")
    fitted.sort(key=lambda each: data.specs.index(each[1].cache.spec))
    return [template for template, _ in fitted], [attempt for _, attempt in fitted]


def _fit_batch(
    data: TrainingSet, settings: Settings, batch: Sequence[TemplateSpec], stopwatch: Stopwatch
) -> list[tuple[Template, Attempt]]:
    """The chosen recipes, fitted to every fold and to the mistakes that they made on them."""
    attempts = choose_recipes(collect_examples(data, settings, batch, stopwatch), data)
    stopwatch.say_time_left(_VALIDATED)
    for index in range(len(attempts)):  # in place, so that no pool is held twice
        attempts[index] = attempts[index].with_mistakes_learned()
    templates = fit_templates([(each.cache, each.result.recipe) for each in attempts])
    return [
        (
            template,
            each._replace(cache=each.cache.without("realigned", "loose", "turned", "negatives")),
        )
        for template, each in zip(templates, attempts, strict=True)
    ]


def collect_examples(
    data: TrainingSet,
    settings: Settings,
    batch: Sequence[TemplateSpec] = (),
    stopwatch: Stopwatch | None = None,
) -> list[ExampleCache]:
    """Cut the objects and some background, then mine what the screens get wrong."""
    caches = [
        each if turned_look_alike(each) else each.without("turned")
        for each in extract_examples(data, settings, batch)
    ]
    for number in range(1, settings.rounds + 1):
        if caches:
            mine(caches, data.sources, number)
        if stopwatch:
            stopwatch.say_time_left(_MINED * (number + 1) / (settings.rounds + 1))
    return caches


def _finished(template: Template, result: ValidationResult, attempt: Attempt) -> Template:
    template = replace(template, scales=replace(result.spec.scales, window=template.window))
    template = finished(template, result, attempt.cache.background)
    prior = ", size prior" if template.size_prior else ""
    log.info("%s: chose %s%s.", template.label, result.recipe, prior)
    return template


def _warn_if_poor(
    label: str, figures: HeldOut | None, threshold: float, attempts: Sequence[Attempt]
) -> None:
    if figures is None or not figures.objects:
        log.warning(
            "Too few images of %s to hold any out, so its accuracy is unknown. Add images.", label
        )
        return
    hits, alarms = (int((scores >= threshold).sum()) for scores in (figures.hits, figures.alarms))
    if hits >= _POOR * figures.objects and hits >= _POOR * (hits + alarms):
        return
    is_deep = attempts[0].cache.settings.is_deep
    log.warning(
        "The results for %s are poor: on held-out images it found %d of %d, with %d false "
        "alarms. Add examples, and check that every object is marked and that they look "
        "alike; `detector evaluate --report` shows the mistakes.%s",
        *(label, hits, figures.objects, alarms),
        "" if is_deep else " If they bend or vary, try `--features hog,deep`.",
    )
    if places := [place for each in attempts for place in likely_unmarked(each)]:
        log.warning(
            "Some of the background looks just like %s: %s. What is unmarked is learned as "
            "background, so mark every object, or add `--partial`.",
            *(label, first_few(places)),
        )
