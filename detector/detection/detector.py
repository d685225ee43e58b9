"""A trained model, ready to use."""

import logging
import math
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import nullcontext
from functools import lru_cache, partial

import numpy as np
from msgspec.structs import replace

from detector.arguments import as_number
from detector.datasets.detections import Detections
from detector.detection.forward import forward
from detector.detection.refining import refine
from detector.detection.suppression import suppress
from detector.errors import SettingsError
from detector.features import GREY_FEATURES
from detector.features.pyramid import Pyramid
from detector.geometry.boxes import centres
from detector.geometry.regions import Points, Region, check_meets_image
from detector.io.images.files import ImageSource, read_image
from detector.io.images.pixels import is_grey
from detector.model.file import read_model, write_model
from detector.model.model import Model
from detector.model.template import PRUNED_SHARE, Template
from detector.runtime.libraries import single_threaded_blas, single_threaded_opencv
from detector.runtime.threads import limit_threads, map_in_order
from detector.wording import span

log = logging.getLogger(__name__)

Threshold = float | Mapping[str, float]


class Detector:
    """Finds objects in images. It never changes, so any number of threads may share one."""

    def __init__(self, model: Model) -> None:
        if not isinstance(model, Model):
            raise TypeError("A Detector comes from `detector.load` or `detector.train`.")
        self.model = model  # the record behind it; not a public interface
        # A network copes with a grey image, but mean colours mislead.
        self._warns_of_grey = model.needs_colour and not all(
            t.window.network for t in model.templates
        )

    def __repr__(self) -> str:
        return f"<Detector of {', '.join(self.labels)}, threshold {span(self.thresholds.values())}>"

    @property
    def labels(self) -> tuple[str, ...]:
        return self.model.labels

    @property
    def thresholds(self) -> dict[str, float]:
        """For each label, the lowest score that `detect` reports by default."""
        return dict(self.model.thresholds)

    @property
    def threshold(self) -> float:
        """The lowest score that `detect` reports by default, of any label."""
        return self.model.threshold

    def with_threshold(self, threshold: Threshold) -> "Detector":
        """The same detector with other default thresholds.

        Args:
            threshold: a score from 0 to 1 for every label, or a mapping from some labels to theirs.
        """
        return Detector(replace(self.model, thresholds=self._thresholds(threshold)))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one `.npz` file.

        Args:
            path: the file. An earlier one stays whole until the new one is.
        """
        write_model(self.model, path)

    def detect(
        self,
        image: ImageSource,
        threshold: Threshold | None = None,
        min_size: float | None = None,
        max_size: float | None = None,
        jobs: int | None = None,
        *,
        exhaustive: bool = False,
        region: Points | None = None,
    ) -> Detections:
        """The objects in an image, best first.

        Args:
            image: a path, a file's bytes, a grey, RGB or RGBA array, or a Pillow image.
            threshold: the lowest score to report, as in `with_threshold`; by default the model's.
            min_size: the smallest object's height in pixels, met to within a pyramid step.
            max_size: the largest object's height.
            jobs: threads; by default every core. The result does not depend on it.
            exhaustive: give every window to the classifier: a slow reference.
            region: scan only this rectangle `x1, y1, x2, y2`, or polygon of `x, y` points, and
                report the objects whose centres lie in it.
        """
        thresholds = self._thresholds({} if threshold is None else threshold)
        model, lowest = self.model, min(thresholds.values())
        min_size, max_size = (
            None if size is None else as_number("A size", size) for size in (min_size, max_size)
        )
        templates = configure_templates(
            model, lowest <= PRUNED_SHARE, min_size, max_size, exhaustive
        )
        area = None if region is None else Region.of(region)
        # Their many small products would each set that limit anew, which takes longer than they do.
        blas = single_threaded_blas if model.has_network or model.refiners else nullcontext()
        with limit_threads(jobs), single_threaded_opencv, blas:
            pixels = self._read(image)
            if area:
                check_meets_image(area, pixels)
            if is_blank(pixels):
                return Detections.empty(self.model.knows_angles)
            pyramid = Pyramid(pixels, within=area.bounds if area else None)
            candidates = forward(pyramid, templates)
            found = suppress(candidates, templates, lowest, model.cross_class_iou, pyramid.size)
            found = refine(pyramid, _reaching(found, thresholds), model.refiners, templates)
        return _reaching(found[area.contains(centres(found.boxes))] if area else found, thresholds)

    def detect_batch(
        self,
        images: Iterable[ImageSource],
        threshold: Threshold | None = None,
        min_size: float | None = None,
        max_size: float | None = None,
        jobs: int | None = None,
        *,
        region: Points | None = None,
    ) -> Iterator[Detections]:
        """`detect` on each image, in order. Each thread takes whole images, a few at a time.

        Args:
            images: any number, also from a generator.
            threshold: as for `detect`.
            min_size: as for `detect`.
            max_size: as for `detect`.
            jobs: threads; by default every core.
            region: as for `detect`.
        """
        if isinstance(images, str | bytes) or not isinstance(images, Iterable):
            raise SettingsError("Give a list of images; for one image, call `detect`.")
        detect = partial(
            self.detect, threshold=threshold, min_size=min_size, max_size=max_size, region=region
        )
        return map_in_order(detect, images, jobs)

    def _thresholds(self, given: Threshold) -> dict[str, float]:
        changes = given if isinstance(given, Mapping) else dict.fromkeys(self.labels, given)
        self.model.check_labels(changes)
        for value in changes.values():
            if not 0 <= as_number("threshold", value) <= 1:
                raise SettingsError(f"threshold is {value}; scores lie between 0 and 1.")
        return self.model.thresholds | {label: float(value) for label, value in changes.items()}

    def _read(self, image: ImageSource) -> np.ndarray:
        pixels = read_image(image, self.model.needs_colour, self.model.settings.pixel_range)
        if self._warns_of_grey and is_grey(pixels):
            self._warns_of_grey = False  # once is enough
            log.warning(
                "This model learned from colour, and was given a grey image: expect it to miss "
                "objects. For grey images, train with `--features %s`.",
                ",".join(GREY_FEATURES),
            )
        return pixels


def load(path: str | os.PathLike[str]) -> Detector:
    """Open a saved detector.

    Args:
        path: a file that this or an earlier release saved. Nothing in it is ever run.
    """
    return Detector(read_model(path))


def warm_up(detector: Detector) -> None:
    """Load the compiled code and any network now, so that the first real image is not slow."""
    smallest = max(each.generator.min_size for each in detector.model.templates)
    side = round(min(max(4 * smallest, 128), 1024))
    detector.detect(np.random.default_rng(0).integers(0, 256, (side, side, 3), np.uint8), 0)


@lru_cache(maxsize=4)
def configure_templates(
    model: Model,
    low_scores: bool = True,
    min_size: float | None = None,
    max_size: float | None = None,
    exhaustive: bool = False,
) -> tuple[Template, ...]:
    """Return the templates as one call wants them. Only `low_scores` need pruned proposals."""
    for name, size in (("min_size", min_size), ("max_size", max_size)):
        if size is not None and not 0 < size < math.inf:
            raise SettingsError(f"{name} is {size}; give an object's height in pixels, above 0.")
    if min_size and max_size and min_size > max_size:
        raise SettingsError(f"min_size ({min_size:g}) is larger than max_size ({max_size:g}).")
    templates = []
    for each in model.templates:
        if min_size or max_size:  # the caller knows better than the training images
            generator = each.generator.with_sizes(min_size, max_size)
            each = replace(each, generator=generator, size_prior=None)
        if exhaustive:
            each = each.exhaustive()
        elif not low_scores:
            each = each.with_generator(low_threshold=each.generator.threshold)
        templates.append(each)
    return tuple(templates)


def _reaching(found: Detections, thresholds: Mapping[str, float]) -> Detections:
    return found[found.scores >= [thresholds[label] for label in found.labels]]


def is_blank(pixels: np.ndarray) -> bool:
    middle = pixels[len(pixels) // 2]  # one row settles it for nearly every real image
    return bool((middle == middle[0]).all() and (pixels == middle[0]).all())
