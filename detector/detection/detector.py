"""A trained model, ready to use."""

import logging
import os
from dataclasses import replace

import numpy as np

from detector.data.images import ImageSource, read_image
from detector.detection.scan import scan
from detector.detection.suppression import suppress
from detector.errors import SettingsError
from detector.features.colour import is_grey
from detector.geometry.detections import Detections
from detector.model.file import read_model, write_model
from detector.model.record import Model
from detector.runtime.libraries import quiet_opencv
from detector.runtime.threads import limit_threads

log = logging.getLogger(__name__)


class Detector:
    """Finds objects in images. It never changes, so any number of threads may share one."""

    def __init__(self, model: Model) -> None:
        if not isinstance(model, Model):
            raise TypeError("A Detector comes from `detector.load` or `detector.train`.")
        self.model = model  # the record behind it; not a public interface
        self._warned_of_grey = False

    def __repr__(self) -> str:
        return f"<Detector of {', '.join(self.labels)}, threshold {self.threshold:.3g}>"

    @property
    def labels(self) -> tuple[str, ...]:
        return self.model.labels

    @property
    def threshold(self) -> float:
        """The lowest score that `detect` reports by default."""
        return self.model.threshold

    def with_threshold(self, threshold: float) -> "Detector":
        """The same detector with another default threshold."""
        return Detector(replace(self.model, threshold=_checked_threshold(threshold)))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one `.npz` file. An earlier file stays whole until the new one is."""
        write_model(self.model, path)

    def detect(
        self,
        image: ImageSource,
        threshold: float | None = None,
        min_size: float | None = None,
        max_size: float | None = None,
        jobs: int | None = None,
        *,
        exhaustive: bool = False,
    ) -> Detections:
        """The objects in a file, a grey or RGB array, or a Pillow image, best first.

        `min_size` and `max_size` are heights in pixels, met to within a pyramid step. `exhaustive`
        gives every window to the classifier: a slow reference for the screen.
        """
        model = self.model
        threshold = model.threshold if threshold is None else _checked_threshold(threshold)
        min_size, max_size = (
            size if size is None else float(size) for size in (min_size, max_size)
        )
        with limit_threads(jobs), quiet_opencv:
            pixels = self._read(image)
            found = scan(model, pixels, threshold, min_size, max_size, exhaustive)
        size = (pixels.shape[1], pixels.shape[0])
        return suppress(found, model.templates, threshold, model.rival_iou, size)

    def _read(self, image: ImageSource) -> np.ndarray:
        pixels = read_image(image, self.model.needs_colour)
        if self.model.needs_colour and not self._warned_of_grey and is_grey(pixels):
            self._warned_of_grey = True
            log.warning(
                "This model learned from colour, and was given a grey image: expect it to miss "
                "objects. For grey images, train with `--features hog`."
            )
        return pixels


def load(path: str | os.PathLike[str]) -> Detector:
    """Open a saved detector. Nothing in the file is ever run."""
    return Detector(read_model(path))


def _checked_threshold(threshold: float) -> float:
    if not 0 <= float(threshold) <= 1:
        raise SettingsError(f"threshold is {threshold}; scores lie between 0 and 1.")
    return float(threshold)
