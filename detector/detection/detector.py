"""A trained model, ready to use."""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping
from functools import partial

import numpy as np
from msgspec.structs import replace

from detector.arguments import as_number
from detector.datasets.detections import Detections
from detector.detection.search import Examination, Search
from detector.detection.views import GivenScale, read_scale
from detector.errors import SettingsError
from detector.geometry.regions import Points, Region
from detector.io.images.files import ImageSource
from detector.model.file import read_model, write_model
from detector.model.model import Model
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
        self._warned: set[str] = set()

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
        scale: GivenScale = "auto",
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
            scale: how many times as large objects are, in pixels, as in training; or a pair, for
                width and height. With "auto", an image of an unfamiliar size is tried at a few.
        """
        search = self.make_search(threshold, min_size, max_size, scale, exhaustive)
        with limit_threads(jobs):
            found, warning, *_ = search.run(image, None if region is None else Region.of(region))
        if warning and warning not in self._warned:
            self._warned.add(warning)
            log.warning("%s", warning)
        return found

    def detect_batch(
        self,
        images: Iterable[ImageSource],
        threshold: Threshold | None = None,
        min_size: float | None = None,
        max_size: float | None = None,
        jobs: int | None = None,
        *,
        region: Points | None = None,
        scale: GivenScale = "auto",
    ) -> Iterator[Detections]:
        """`detect` on each image, in order. Each thread takes whole images, a few at a time.

        Args:
            images: any number, also from a generator.
            threshold: as for `detect`.
            min_size: as for `detect`.
            max_size: as for `detect`.
            jobs: threads; by default every core.
            region: as for `detect`.
            scale: as for `detect`.
        """
        if isinstance(images, str | bytes) or not isinstance(images, Iterable):
            raise SettingsError("Give a list of images; for one image, call `detect`.")
        detect = partial(self.detect, threshold=threshold, min_size=min_size, max_size=max_size)
        return map_in_order(partial(detect, region=region, scale=scale), images, jobs)

    def examine(
        self, image: ImageSource, *, region: Points | None = None, scale: GivenScale = "auto"
    ) -> Examination:
        """Return the objects in an image with the scale that was used, and with any warning.

        Args:
            image: as for `detect`.
            region: as for `detect`.
            scale: as for `detect`.
        """
        area = None if region is None else Region.of(region)
        return self.make_search(scale=scale).run(image, area)

    def make_search(
        self,
        threshold: Threshold | None = None,
        min_size: float | None = None,
        max_size: float | None = None,
        scale: GivenScale = "auto",
        exhaustive: bool = False,
    ) -> Search:
        """Check the arguments of `detect`, for the rest of the package."""
        thresholds = self._thresholds({} if threshold is None else threshold)
        low, high = (None if s is None else as_number("A size", s) for s in (min_size, max_size))
        return Search(self.model, thresholds, low, high, read_scale(scale), exhaustive)

    def _thresholds(self, given: Threshold) -> dict[str, float]:
        changes = given if isinstance(given, Mapping) else dict.fromkeys(self.labels, given)
        self.model.check_labels(changes)
        for value in changes.values():
            if not 0 <= as_number("threshold", value) <= 1:
                raise SettingsError(f"threshold is {value}; scores lie between 0 and 1.")
        return self.model.thresholds | {label: float(value) for label, value in changes.items()}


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
    noise = np.random.default_rng(0).integers(0, 256, (side, side, 3), np.uint8)
    detector.make_search(0, scale=1).run(noise)
