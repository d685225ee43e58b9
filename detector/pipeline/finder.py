"""The work on one image or frame, which any thread, process or cluster's worker can do."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from detector.datasets.detections import Detections
from detector.detection.detector import Detector, configure_templates, is_blank
from detector.errors import ImageError
from detector.geometry.regions import check_meets_image
from detector.io.images.files import read_array, read_image
from detector.io.video.sources import Frame
from detector.pipeline.inspection import Inspection
from detector.pipeline.measuring import drop_size_prior
from detector.pipeline.pictures import Pictures

ImageTask = tuple[Path | bytes, Pictures]


class Finding(NamedTuple):
    """The objects in an image or a frame. With an `error`, there may be more than were found."""

    found: Detections
    error: str | None = None
    frame: Frame | None = None
    size: tuple[int, int] | None = None  # width and height


@dataclass(frozen=True)
class Finder:
    detector: Detector
    inspection: Inspection
    min_size: float | None = None
    max_size: float | None = None
    threshold: float | None = None
    exhaustive: bool = False

    def __post_init__(self) -> None:
        """Refuse bad settings before anything is printed or written."""
        configure_templates(self.detector.model, False, self.min_size, self.max_size)

    def examine_images(self, tasks: Sequence[ImageTask]) -> list[Finding]:
        return [self._examine_image(*task) for task in tasks]

    def examine_frame(self, pictures: Pictures, frame: Frame) -> Finding:
        """Detect in a frame, which keeps its pixels only if they are yet to be marked."""
        finding = self.examine(frame.pixels)
        pictures.save_crops(frame.pixels, finding.found, f".frame{frame.number}")
        kept = frame if pictures.marked else frame._replace(pixels=np.empty(0))
        return finding._replace(frame=kept)

    def _examine_image(self, source: Path | bytes, pictures: Pictures) -> Finding:
        try:
            finding = self.examine(image := read_array(source))
        except ImageError as error:
            pictures.save_failure(str(error))
            return Finding(Detections.empty(), str(error))
        pictures.save_image(image, finding.found, finding.error)
        return finding

    def examine(self, image: np.ndarray) -> Finding:
        """Find the objects in the inspection's regions, in one scan, and measure them."""
        model, zones = self.detector.model, self.inspection.zones
        pixels = read_image(image, model.needs_colour, model.settings.pixel_range)
        for name, shape in zones.shapes:
            check_meets_image(shape, pixels, name)
        detector = drop_size_prior(self.detector) if self.inspection.pixel_size else self.detector
        found = detector.detect(
            pixels,
            self.threshold,
            self.min_size,
            self.max_size,
            exhaustive=self.exhaustive,
            region=zones.bounds,
        )
        error = self._explain_blindness(pixels) if self.inspection.expectations else None
        size = pixels.shape[1], pixels.shape[0]
        return Finding(self.inspection.select(found, size), error, size=size)

    def _explain_blindness(self, pixels: np.ndarray) -> str | None:
        """Say why the model could not have seen an expected label here, if it could not."""
        if is_blank(pixels):
            return "The image is blank. Check the camera and the light."
        height, width = pixels.shape[:2]
        templates = configure_templates(self.detector.model, False, self.min_size, self.max_size)
        scanned = {
            each.label for each in templates if each.generator.count_windows((width, height))
        }
        expected = (each.label for each in self.inspection.expectations)
        if label := next((each for each in expected if each not in scanned), None):
            return (
                f"At {width}×{height}, the image is too small to hold a {label}. "
                "Give a larger image, or a lower --min-size."
            )
        return None
