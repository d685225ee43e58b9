"""`detector.train`."""

import logging
import os
from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np

from detector.config import Settings, make_settings
from detector.data.crops import Images
from detector.data.fingerprints import fingerprint
from detector.data.images import read_image
from detector.errors import SettingsError
from detector.features.colour import is_grey
from detector.model.record import Model
from detector.runtime.libraries import quiet_blas, quiet_opencv
from detector.runtime.threads import thread_count
from detector.scanning.detector import Detector
from detector.training.calibration import best_threshold
from detector.training.figures import held_out_figures, warn_if_poor
from detector.training.lessons import Lesson, from_boxes, from_crops
from detector.training.recipe import learn
from detector.training.sources import Kind

log = logging.getLogger(__name__)

PathLike = str | os.PathLike[str]


def train(
    positives: Images | None = None,
    negatives: Images | None = None,
    *,
    boxes: PathLike | None = None,
    images: PathLike | None = None,
    split: str | None = None,
    labels: str | Sequence[str] | None = None,
    config: Settings | PathLike | None = None,
    strict: bool = False,
    jobs: int | None = None,
    **settings: Any,
) -> Detector:
    """Train from `positives` and `negatives`, or from `boxes` and optionally `negatives`.

    Images are a folder, or a list of paths, arrays or Pillow images. `boxes` is an annotation file
    or folder, whose pictures are in `images` if not beside it. `labels` picks some of its labels,
    or names the object in crops. Any field of `Settings` may follow, overriding `config`.
    """
    chosen = make_settings(config, **settings)
    thread_count(jobs)
    names = [labels] if isinstance(labels, str) else list(labels or ())
    with quiet_opencv, quiet_blas:
        if boxes is not None and positives is None:
            lesson = from_boxes(boxes, images, split, negatives, names, chosen, strict, jobs)
        elif boxes is None and positives is not None and negatives is not None:
            lesson = from_crops(positives, negatives, names, chosen, strict, jobs)
        else:
            raise SettingsError("Train from positives and negatives (--pos, --neg), or from boxes.")
        return Detector(_model(lesson, chosen, boxes is None, jobs))


def _model(lesson: Lesson, settings: Settings, crops: bool, jobs: int | None) -> Model:
    for target in lesson.targets:
        log.info("%s: %s.", target.label, target.sweep)
    templates, outcomes = learn(lesson.targets, lesson.sources, settings, jobs)
    held_out = held_out_figures(templates, outcomes, lesson.rival_iou)
    samples = [source.sample for source in lesson.sources if source.kind is not Kind.MOSAIC]
    some = islice((sample for sample in samples if len(sample.boxes)), 8)
    uses_colour = any("colour" in template.window.features for template in templates)
    model = Model(
        settings=settings,
        templates=tuple(templates),
        threshold=best_threshold(held_out) if settings.threshold is None else settings.threshold,
        from_crops=crops,
        rival_iou=lesson.rival_iou,
        needs_colour=uses_colour and not all(is_grey(read_image(s.image, True)) for s in some),
        held_out=held_out,
        category_ids=lesson.category_ids,
        fingerprints=np.array([fingerprint(sample) for sample in samples], np.uint64),
    )
    warn_if_poor(model.labels, held_out, model.threshold)
    return model
