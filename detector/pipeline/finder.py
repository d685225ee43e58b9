"""The work on one image or frame, which any thread, process or cluster's worker can do."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from detector.datasets.detections import Detections
from detector.detection.search import Search
from detector.detection.views import Settled, View
from detector.errors import ImageError
from detector.geometry.regions import Region, check_meets_image
from detector.io.images.files import read_array
from detector.io.video.sources import Frame
from detector.pipeline.inspection import Inspection
from detector.pipeline.measuring import drop_size_prior
from detector.pipeline.pictures import Pictures

ImageTask = tuple[Path | bytes, Pictures]


class Finding(NamedTuple):
    """The objects in an image or a frame, or the `error` that kept it from being examined."""

    found: Detections
    error: str | None = None
    frame: Frame | None = None
    size: tuple[int, int] | None = None  # width and height
    # As in `Examination`:
    warning: str | None = None
    view: View = View()
    evidence: Mapping[View, float] = {}


@dataclass(frozen=True)
class Finder:
    search: Search
    inspection: Inspection
    settled: Settled = field(default_factory=dict)

    def examine_images(self, tasks: Sequence[ImageTask]) -> list[Finding]:
        return [self._examine_image(*task) for task in tasks]

    def _examine_image(self, source: Path | bytes, pictures: Pictures) -> Finding:
        try:
            finding = self.examine(image := read_array(source))
        except ImageError as error:
            pictures.save_failure(str(error))
            return Finding(Detections.empty(), str(error))
        pictures.save_image(image, finding.found, finding.warning)
        return finding

    def examine(self, image: np.ndarray) -> Finding:
        """Find the objects in the inspection's regions, in one search, and measure them."""
        search, zones, pixels = self.search, self.inspection.zones, self.search.read(image)
        for name, shape in zones.shapes:
            check_meets_image(shape, pixels, name)
        if self.inspection.pixel_size:
            search = replace(search, model=drop_size_prior(search.model))
        region, size = zones.bounds and Region.of(zones.bounds), (pixels.shape[1], pixels.shape[0])
        found, warning, view, evidence = search.run(pixels, region, self.settled)
        warning = warning or self._check_size(size, [view] if len(found) else list(evidence))
        found = self.inspection.select(found, size)
        return Finding(found, size=size, warning=warning, view=view, evidence=evidence)

    def _check_size(self, size: tuple[int, int], views: Sequence[View]) -> str | None:
        """Name an expected label that no view of the image could hold, if there is one."""
        if not (expected := [each.label for each in self.inspection.expectations]):
            return None
        scanned = {
            each.label
            for view in views
            for each in self.search.templates(view)
            if each.generator.count_windows(view.size(size))
        }
        if label := next((each for each in expected if each not in scanned), None):
            return (
                f"At {size[0]}×{size[1]}, the image is too small to hold a {label}. "
                "Give a larger image, or a lower --min-size."
            )
        return None
