"""`detector.train`: its arguments. The steps of training are in `recipe`."""

import logging
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from threading import Event
from typing import Any

import numpy as np

from detector.config import Settings, make_settings
from detector.datasets.annotated import Boxes, ImagesOfBoxes
from detector.datasets.crops import Images
from detector.detection.detector import Detector, load
from detector.errors import ImageError, SettingsError
from detector.model.model import Model
from detector.runtime.libraries import single_threaded_blas, single_threaded_opencv
from detector.runtime.progress import Progress, report_progress
from detector.runtime.threads import limit_threads
from detector.training.dataset import TrainingSet
from detector.training.inputs import read_box_set, read_crop_set
from detector.training.methods import check_settings
from detector.training.recipe import fit_model
from detector.wording import first_few

log = logging.getLogger(__name__)

PathLike = str | os.PathLike[str]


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
            return read_box_set(boxes, images, split, negatives, names, chosen, strict)
        if boxes is not None or positives is None or negatives is None:
            raise SettingsError("Train from positives and negatives (--pos, --neg), or from boxes.")
        if images is not None or split or chosen.fit_boxes:
            log.warning("With crops, `images`, `split` and `fit_boxes` have no effect.")
        return read_crop_set(positives, negatives, names, chosen, strict)

    with (
        limit_threads(jobs),
        report_progress(progress, cancel),
        single_threaded_opencv,
        single_threaded_blas,
    ):
        check_settings(chosen)
        model = _fit_to_readable(read, chosen, strict)
    if earlier:
        _warn_of_other_camera(earlier.model, model)
    return Detector(earlier.model.updated(model) if earlier else model)


def _warn_of_other_camera(earlier: Model, new: Model) -> None:
    """The joined model takes both sizes of image as familiar, so it resizes neither."""
    kept = [label for label in earlier.labels if label not in new.labels]
    if not (kept and earlier.domain and new.domain):
        return
    old_size, new_size = earlier.domain.usual_size, new.domain.usual_size
    if not earlier.domain.knows_area(tuple(new_size)):
        log.warning(
            "The earlier labels (%s) were learned from images of %d×%d, and the new ones from "
            "%d×%d. Each is found only at the size that it had there. If the resolution has "
            "changed, train all the labels at the new one.",
            *(first_few(kept), *old_size, *new_size),
        )


def _fit_to_readable(read: Callable[[], TrainingSet], settings: Settings, strict: bool) -> Model:
    """Fit a model. If an image is lost on the way, start again: reading then names and skips it."""
    data = read()
    while True:
        try:
            return fit_model(replace(data, strict=strict), settings)
        except ImageError as error:
            before, data = len(data.samples), read()
            if len(data.samples) >= before:
                raise
            log.warning("%s Training starts again without it.", error)
