"""What a station does with the objects in an image: select, measure, count, judge and show them."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from detector.datasets.detections import Detections, draw, rounded_records
from detector.detection.detector import Detector
from detector.errors import SettingsError
from detector.geometry.boxes import centres
from detector.geometry.zones import Shapes, Zones
from detector.io.images.files import ImageSource, read_image
from detector.pipeline.counts import Count, Counts, describe_sizes
from detector.pipeline.expectations import Expectation, Expected, read_expectations
from detector.pipeline.measuring import PixelSize, summarise_sizes
from detector.visualisation.banner import RED, add_banner
from detector.visualisation.drawing import Zone

_YELLOW = (255, 230, 0)


class Inspection:
    """The rules of a counting or inspection station. It never changes, so threads may share one.

    Args:
        model: the detector whose labels are counted.
        region: count only here. It is a rectangle or polygon, or a mapping from names to several.
        line: in video, count the objects that cross this line, or a mapping of several.
        distinct: in video, count the different objects.
        expect: for each `LABEL` or `ZONE:LABEL`, the count that passes, or a pair of the lowest and
            the highest.
        only: expect none of any other label.
        pixel_size: measure the objects, as `PixelSize` does with this text.
    """

    def __init__(
        self,
        model: Detector,
        *,
        region: Shapes = None,
        line: Shapes = None,
        distinct: bool = False,
        expect: Expected = None,
        only: bool = False,
        pixel_size: str | None = None,
    ) -> None:
        self.labels, self._pixel_range = model.labels, model.model.settings.pixel_range
        self.zones = Zones.of(region, line)
        if distinct and self.zones.lines:
            raise SettingsError("--line and --distinct are two ways to count a video. Give one.")
        self.counts_videos = distinct or bool(self.zones.lines)  # as a whole, and not by the frame
        self.expectations = read_expectations(expect, only, model.model, self.zones)
        self.pixel_size = None if pixel_size is None else PixelSize(pixel_size)

    def select(self, found: Detections, image_size: tuple[int, int] | None = None) -> Detections:
        """Return the detections that lie in a region, measured if there is a pixel size.

        Args:
            found: the detections of one image.
            image_size: its width and height, which measuring needs.
        """
        found = found[self.zones.contains(centres(found.boxes))]
        if not self.pixel_size or found.measurements is not None:
            return found
        if image_size is None:
            raise SettingsError("Measuring needs `image_size`, to tell which objects are cut.")
        return self.pixel_size.measure(found, image_size)

    def count(
        self,
        found: Detections,
        image_size: tuple[int, int] | None = None,
        warning: str | None = None,
    ) -> Count:
        """Count the objects of one image, and give the verdict.

        Args:
            found: its detections.
            image_size: as for `select`.
            warning: that of `Detector.examine`. An image that has one does not pass.
        """
        if self.counts_videos:
            raise SettingsError("`line` and `distinct` count a whole video. Use a VideoCounter.")
        found = self.select(found, image_size)
        labels = found.labels.tolist()
        sizes = [None] * len(found)
        if found.measurements is not None and found.is_cut is not None:
            pairs = zip(found.measurements, found.is_cut, strict=True)
            sizes = [None if is_cut else size for size, is_cut in pairs]
        regions = self.zones.locate(centres(found.boxes))
        count = self.add_up(zip(labels, regions, sizes, strict=True))
        return self.judge(count._replace(warning=warning))

    def draw(self, image: ImageSource, found: Detections, count: Count | None = None) -> np.ndarray:
        """Return an RGB copy with the detections and zones and, below it, any verdict.

        Args:
            image: the one that they were found in, in any form that `detect` takes.
            found: its detections.
            count: what to show. By default, the count of those detections.
        """
        pixels = read_image(image, True, self._pixel_range)
        size = pixels.shape[1], pixels.shape[0]
        found, count = self.select(found, size), count or self.count(found, size)
        failed = {each.zone for each in self._find_failures(count) if each.zone and count.reasons}
        zones = [
            Zone(
                shapes[name].points,
                _caption_zone(name, by_name),
                RED if name in failed else _YELLOW,
            )
            for shapes, by_name in (
                (self.zones.regions, count.regions),
                (self.zones.lines, count.lines or {"": count.counts or {}}),
            )
            for name in shapes
        ]
        unit = self.pixel_size.unit if self.pixel_size else ""
        picture = draw(pixels, found, self.labels, zones, unit)
        if not (self.expectations or (self.counts_videos and not self.zones.lines)):
            return picture
        texts = count.reasons or [_list_counts(count.counts or {})]
        return add_banner(picture, count.passed, texts, may_grow=count.frame is None)

    def add_up(self, objects: Iterable[tuple[str, Iterable[str], np.ndarray | None]]) -> Count:
        """Count objects, each given by its label, its regions, and its size unless it is cut."""
        counts = self.fill({})
        regions = {name: self.fill({}) for name in self.zones.region_names}
        measured: dict[str, list[np.ndarray]] = {label: [] for label in self.labels}
        for label, names, size in objects:
            for each in (counts, *(regions[name] for name in names)):
                each[label] += 1
            if size is not None:
                measured[label].append(size)
        sizes = None
        if self.pixel_size:
            sizes = {label: summarise_sizes(np.array(rows)) for label, rows in measured.items()}
        return Count(counts=counts, regions=regions or None, sizes=sizes)

    def judge(self, count: Count) -> Count:
        """Give a count its verdict and reasons. One with an error or a warning never passes."""
        if not self.expectations:
            return count
        reasons = [each for each in (count.error, count.warning) if each]
        reasons += [each.explain(n) for each, n in self._find_failures(count).items()]
        return count._replace(passed=not reasons, reasons=reasons)

    def fill(self, counts: Mapping[str, int]) -> Counts:
        """Return a count for every label, in the model's order."""
        return {label: counts.get(label, 0) for label in self.labels}

    def list_detections(self, found: Detections) -> list[dict[str, Any]]:
        """Return the records that the command line and the service write."""
        records = rounded_records(found)
        for record, names in zip(records, self.zones.locate(centres(found.boxes)), strict=True):
            if self.pixel_size:
                record["unit"] = self.pixel_size.unit
            if self.zones.region_names:
                record["regions"] = names
        return records

    def describe(self, count: Count) -> dict[str, Any]:
        """Return a count as the command line and the service write it."""
        record: dict[str, Any] = {"counts": count.counts}
        if self.expectations:
            record |= {"pass": count.passed, "reasons": list(count.reasons)}
        if count.error:
            record["error"] = count.error
        if count.warning:
            record["warning"] = count.warning
        if self.zones.region_names:
            record["regions"] = count.regions
        if self.zones.lines:
            record["directions"] = count.directions
        if self.zones.line_names:
            record |= {"lines": count.lines, "line_directions": count.line_directions}
        if count.crossings:
            record["crossings"] = [
                {"track": track, "label": label, "direction": way}
                | ({"line": line} if line else {})
                for track, label, way, line in count.crossings
            ]
        if self.pixel_size:
            record |= {"sizes": describe_sizes(count), "unit": self.pixel_size.unit}
        return record

    def _find_failures(self, count: Count) -> dict[Expectation, int]:
        """Return the expectations that are not met, each with what was found."""
        if count.counts is None:
            return {}
        by_zone = {"": count.counts} | (count.regions or {}) | (count.lines or {})
        found = {each: by_zone[each.zone][each.label] for each in self.expectations}
        return {each: number for each, number in found.items() if not each.is_met(number)}


def _caption_zone(name: str, by_name: Mapping[str, Counts] | None) -> str:
    if not by_name or name not in by_name:
        return name
    return f"{name}: {sum(by_name[name].values())}".removeprefix(": ")


def _list_counts(counts: Counts) -> str:
    return ", ".join(f"{label}: {n}" for label, n in counts.items() if n) or "no objects"
