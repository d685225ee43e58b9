"""The work on one image or frame, which any thread or cluster's worker can do."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from detector.cli.batch.saving import Pictures
from detector.datasets.detections import Detections
from detector.detection.detector import Detector, configured
from detector.errors import ImageError
from detector.geometry.regions import Line, Region, check_meets_image
from detector.io.video.sources import Frame


@dataclass(frozen=True)
class Finder:
    detector: Detector
    home: Path  # what relative paths start from
    min_size: float | None
    max_size: float | None
    region: Region | None
    line: Line | None = None
    exhaustive: bool = False

    def __post_init__(self) -> None:
        """Bad settings are refused here, before anything is printed or written."""
        configured(self.detector.model, False, self.min_size, self.max_size)

    def in_images(self, tasks: Sequence[tuple[Path, Pictures]]) -> list[Detections | ImageError]:
        return [self._in_image(*task) for task in tasks]

    def in_frame(self, pictures: Pictures, frame: Frame) -> tuple[Frame, Detections]:
        """The frame keeps its pixels only if they are yet to be marked."""
        if self.line:
            check_meets_image(self.line, frame.pixels)
        found = self._detect(frame.pixels)
        pictures.save_crops(frame.pixels, found, f".frame{frame.number}")
        return frame if pictures.marked else frame._replace(pixels=np.empty(0)), found

    def _in_image(self, path: Path, pictures: Pictures) -> Detections | ImageError:
        try:
            found = self._detect(self.home / path)
            pixels = pictures.pixels_for(self.home / path, found)
        except ImageError as error:
            return error
        if pixels is not None:
            pictures.save_image(pixels, found)
        return found

    def _detect(self, image: Path | np.ndarray) -> Detections:
        sizes, region = (self.min_size, self.max_size), self.region.points if self.region else None
        return self.detector.detect(image, None, *sizes, exhaustive=self.exhaustive, region=region)
