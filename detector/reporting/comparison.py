"""Every classifier, fitted to the same windows and scored on the same held-out images."""

import os
import time
from dataclasses import dataclass, replace
from typing import Any

from detector.config import CLASSIFIERS, ClassifierName, Settings, make_settings
from detector.datasets.crops import BACKGROUND, Crops, Images
from detector.errors import DetectorError
from detector.evaluation.folders import score_folders
from detector.evaluation.roc import Roc
from detector.model.model import Model
from detector.runtime.libraries import single_threaded_blas, single_threaded_opencv
from detector.runtime.progress import track
from detector.runtime.threads import limit_threads
from detector.training.dataset import Role, Source
from detector.training.examples import ExampleCache
from detector.training.fit import default_recipe, fit_templates
from detector.training.inputs import read_crop_set
from detector.training.mining import collect_examples
from detector.training.selection import tune_on_examples
from detector.training.sliding.recipe import plan_templates
from detector.training.validation import LOWEST_CLASSIFIED

_BOUNDARY = 0.5  # the score of a decision of zero
_WARM_UP_ROWS = 25


@dataclass(frozen=True)
class ClassifierResult:
    """The rates are at the classifier's own boundary; `seconds` is its template's fit."""

    classifier: ClassifierName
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
) -> list[ClassifierResult]:
    chosen = make_settings(config, **settings)
    if chosen.is_deep:
        raise DetectorError(
            "Classifiers cannot be compared on deep features. Choose other features."
        )
    with limit_threads(jobs), single_threaded_opencv, single_threaded_blas:
        data = read_crop_set(positives, negatives, [], chosen, strict)
        data = plan_templates(replace(data, strict=strict), chosen)
        held_out = _as_crops([source for source in data.sources if source.fold == 0])
        rest = [source for source in data.sources if source.fold != 0]
        [cache] = collect_examples(replace(data, sources=rest), chosen)
        names = track(CLASSIFIERS, "Comparing", len(CLASSIFIERS))
        return [_row(name, cache, held_out) for name in names]


def _as_crops(sources: list[Source]) -> Crops:
    crops = [source.sample for source in sources if source.role is Role.CROP]
    held_out = Crops(
        positives=tuple(crop for crop in crops if crop.labels != (BACKGROUND,)),
        negatives=tuple(crop for crop in crops if crop.labels == (BACKGROUND,)),
        scenes=tuple(source.sample for source in sources if source.role is Role.SCENE),
        skipped=(),
    )
    if not held_out.positives or not (held_out.negatives or held_out.scenes):
        raise DetectorError("Too few images to hold any out. Give at least four of each kind.")
    return held_out


def _row(name: ClassifierName, cache: ExampleCache, held_out: Crops) -> ClassifierResult:
    recipe = default_recipe(cache)._replace(classifier=name)
    if cache.settings.tune and recipe.has_kernel:
        recipe = tune_on_examples(cache, recipe)
    few = slice(_WARM_UP_ROWS)
    small = replace(cache, positives=cache.positives[few], negatives=cache.negatives[few])
    try:
        fit_templates([(small, recipe)])  # to compile, untimed
        started = time.perf_counter()
        [template] = fit_templates([(cache, recipe)])
        seconds = time.perf_counter() - started
    except DetectorError as error:
        return ClassifierResult(name, note=str(error))
    # No window is pruned, so that the curves differ by the classifier alone.
    template = template.with_generator(threshold=LOWEST_CLASSIFIED, low_threshold=LOWEST_CLASSIFIED)
    model = Model(
        settings=cache.settings,
        templates=(template,),
        thresholds={template.label: _BOUNDARY},
        from_crops=True,
        needs_colour=template.window.reads_colour,
    )
    figures = score_folders(model, held_out).metrics()
    rates = figures.detection_rate, figures.false_alarm_rate, figures.auc
    return ClassifierResult(name, *rates, template.support_vectors or None, seconds, figures.roc)
