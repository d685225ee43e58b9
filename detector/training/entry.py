"""`detector.train`."""

import logging
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from detector.config import Settings, make_settings
from detector.data.crops import Images
from detector.detection.detector import Detector
from detector.errors import SettingsError
from detector.runtime.libraries import quiet_blas, quiet_opencv
from detector.runtime.threads import limit_threads
from detector.training.lessons import from_boxes, from_crops
from detector.training.recipe import learn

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
    config: Settings | Mapping[str, Any] | PathLike | None = None,
    strict: bool = False,
    jobs: int | None = None,
    **settings: Any,
) -> Detector:
    """Train from `positives` and `negatives`, or from `boxes` and optionally `negatives`.

    Images are a folder, or a list of paths, arrays or Pillow images. `boxes` is an annotation file
    or folder, whose pictures are in `images` if not beside it. `labels` picks some of its labels,
    or names the object in crops. Any field of `Settings` may follow, overriding `config`.
    """
    if "label" in settings:
        raise SettingsError("The argument is `labels`, for one name or for a list.")
    chosen = make_settings(config, **settings)
    names = [] if labels is None else [str(name) for name in np.atleast_1d(labels)]
    with limit_threads(jobs), quiet_opencv, quiet_blas:
        if boxes is not None and positives is None:
            lesson = from_boxes(boxes, images, split, negatives, names, chosen, strict)
        elif boxes is None and positives is not None and negatives is not None:
            if images or split or chosen.fit_boxes:
                log.warning("With crops, `images`, `split` and `fit_boxes` have no effect.")
            lesson = from_crops(positives, negatives, names, chosen, strict)
        else:
            raise SettingsError("Train from positives and negatives (--pos, --neg), or from boxes.")
        for target in lesson.targets:
            log.info("%s: %s.", target.label, target.sweep)
        return Detector(learn(lesson, chosen))
