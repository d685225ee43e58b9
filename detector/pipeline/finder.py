"""The work on one image or frame, which any thread, process or cluster's worker can do."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from detector.datasets.detections import Detections
from detector.detection.detector import Detector, configure_templates, is_blank
from detector.errors import ImageError
from detector.geometry.regions import Line, Region, check_meets_image
from detector.io.images.files import read_array, read_image
from detector.io.video.sources import Frame
from detector.pipeline.pictures import Pictures

ImageTask = tuple[Path | bytes, Pictures]


class Finding(NamedTuple):
    """The objects in an image or a frame. With an `error`, there may be more than were found."""

    found: Detections
    error: str | None = None
    frame: Frame | None = None


@dataclass(frozen=True)
class Finder:
    detector: Detector
    min_size: float | None
    max_size: float | None
    exhaustive: bool
    region: Region | None
    line: Line | None
    required_labels: Sequence[str]  # an image in which one could not be seen is an error

    def __post_init__(self) -> None:
        """Refuse bad settings before anything is printed or written."""
        configure_templates(self.detector.model, False, self.min_size, self.max_size)
        self.detector.model.check_labels(self.required_labels)

    def examine_images(self, tasks: Sequence[ImageTask]) -> list[Finding]:
        return [self._examine_image(*task) for task in tasks]

    def examine_frame(self, pictures: Pictures, frame: Frame) -> Finding:
        """Detect in a frame, which keeps its pixels only if they are yet to be marked."""
        if self.line:
            check_meets_image(self.line, frame.pixels)
        finding = self._detect(frame.pixels)
        pictures.save_crops(frame.pixels, finding.found, f".frame{frame.number}")
        kept = frame if pictures.marked else frame._replace(pixels=np.empty(0))
        return finding._replace(frame=kept)

    def _examine_image(self, source: Path | bytes, pictures: Pictures) -> Finding:
        try:
            finding = self._detect(image := read_array(source))
        except ImageError as error:
            return Finding(Detections.empty(), str(error))
        pictures.save_image(image, finding.found)
        return finding

    def _detect(self, image: np.ndarray) -> Finding:
        model, region = self.detector.model, self.region.points if self.region else None
        pixels = read_image(image, model.needs_colour, model.settings.pixel_range)
        found = self.detector.detect(
            pixels, None, self.min_size, self.max_size, exhaustive=self.exhaustive, region=region
        )
        return Finding(found, self._explain_blindness(pixels) if self.required_labels else None)

    def _explain_blindness(self, pixels: np.ndarray) -> str | None:
        """Say why the model could not have seen a required label here, if it could not."""
        if is_blank(pixels):
            return "The image is blank. Check the camera and the light."
        height, width = pixels.shape[:2]
        templates = configure_templates(self.detector.model, False, self.min_size, self.max_size)
        scanned = {
            each.label for each in templates if each.generator.count_windows((width, height))
        }
        if label := next((each for each in self.required_labels if each not in scanned), None):
            return (
                f"At {width}×{height}, the image is too small to hold a {label}. "
                "Give a larger image, or a lower --min-size."
            )
        return None
