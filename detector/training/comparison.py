"""Every classifier, fitted to the same windows and scored on the same held-out images."""

import os
import time
from dataclasses import dataclass, replace
from typing import Any

from detector.config import CLASSIFIERS, Classifier, Settings, make_settings
from detector.data.crops import BACKGROUND, Crops, Images
from detector.errors import DetectorError
from detector.evaluation.folders import score_folders
from detector.evaluation.roc import Roc
from detector.model.record import Model, Template
from detector.runtime.libraries import quiet_blas, quiet_opencv
from detector.runtime.progress import track
from detector.runtime.threads import limit_threads
from detector.training.classifiers import KERNELS, emphasis_of, fit_classifier
from detector.training.learner import Learner
from detector.training.lessons import from_crops
from detector.training.outcome import Outcome
from detector.training.recipe import collect_examples, finish
from detector.training.sources import Kind, Source
from detector.training.tuning import tuned

_BOUNDARY = 0.5  # the score of a decision of zero
_WARM_UP_ROWS = 50


@dataclass(frozen=True)
class Row:
    """The rates are at the classifier's own boundary; `seconds` is its fit alone."""

    classifier: Classifier
    detection_rate: float | None = None
    false_alarm_rate: float | None = None
    auc: float | None = None
    support_vectors: int | None = None
    seconds: float | None = None
    roc: Roc | None = None
    note: str | None = None


def compare(
    positives: Images,
    negatives: Images,
    config: Settings | str | os.PathLike[str] | None = None,
    strict: bool = False,
    jobs: int | None = None,
    **settings: Any,
) -> list[Row]:
    chosen = make_settings(config, **settings)
    with limit_threads(jobs), quiet_opencv, quiet_blas:
        lesson = from_crops(positives, negatives, [], chosen, strict)
        held_out = _as_crops([source for source in lesson.sources if source.fold == 0])
        rest = [source for source in lesson.sources if source.fold != 0]
        (learner,) = collect_examples(lesson.targets, rest, chosen)
        linear = learner.recipe._replace(classifier="linear")
        template = finish(learner, Outcome(learner.target, linear))
        template = replace(template, cut=template.floor)  # the screen marks no window down
        names = track(CLASSIFIERS, "Comparing", len(CLASSIFIERS))
        return [_row(name, learner, template, held_out) for name in names]


def _as_crops(sources: list[Source]) -> Crops:
    crops = [source.sample for source in sources if source.kind is Kind.CROP]
    held_out = Crops(
        positives=tuple(crop for crop in crops if crop.labels != (BACKGROUND,)),
        negatives=tuple(crop for crop in crops if crop.labels == (BACKGROUND,)),
        scenes=tuple(source.sample for source in sources if source.kind is Kind.SCENE),
        skipped=(),
    )
    if not held_out.positives or not (held_out.negatives or held_out.scenes):
        raise DetectorError("Too few images to hold any out. Give at least four of each kind.")
    return held_out


def _row(name: Classifier, learner: Learner, template: Template, held_out: Crops) -> Row:
    vectors, signs, _ = learner.table(learner.recipe)
    settings, emphasis = learner.settings, emphasis_of(template.window, template.screen)
    if settings.tune and name in KERNELS:
        settings = tuned(learner, name)
    try:
        few = slice(None, None, max(1, len(signs) // _WARM_UP_ROWS))  # to compile, untimed
        fit_classifier(name, vectors[few].copy(), signs[few].copy(), emphasis, settings)
        started = time.perf_counter()
        classifier = fit_classifier(name, vectors, signs, emphasis, settings)
        seconds = time.perf_counter() - started
    except DetectorError as error:
        return Row(name, note=str(error))
    template = replace(template, classifier_name=name, classifier=classifier)
    model = Model(settings, (template,), _BOUNDARY, True, needs_colour=template.window.reads_colour)
    figures = score_folders(model, held_out).figures()
    rates = figures.detection_rate, figures.false_alarm_rate, figures.auc
    return Row(name, *rates, template.support_vectors or None, seconds, figures.roc)
