"""Counting each object of a video once: as it crosses a line, or once it has been seen enough."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from detector.datasets.detections import Detections
from detector.errors import SettingsError
from detector.geometry.boxes import centres
from detector.pipeline.counts import Count, add_counts
from detector.pipeline.inspection import Inspection
from detector.tracking.line_counter import Crossing, LineCounter
from detector.tracking.tracker import PATIENCE

_SIGHTINGS = 3  # of a distinct object; a false alarm seldom lasts so long


@dataclass
class _Object:
    label: str | None = None  # under which it is counted, once it is
    regions: set[str] = field(default_factory=set)  # in which it is counted
    last_regions: Sequence[str] = ()
    last_update: int = 0
    sightings: int = 0
    scores: Counter[str] = field(default_factory=Counter)
    whole_sightings: int = 0  # those in which the image's edge did not cut it
    size: np.ndarray | None = None  # the mean of those

    def add_size(self, size: np.ndarray) -> None:
        self.whole_sightings += 1
        mean = size if self.size is None else self.size
        self.size = mean + (size - mean) / self.whole_sightings


class VideoCounter:
    """Counts the objects of one video, at the lines of an `Inspection` or, without any, all.

    Args:
        inspection: the regions, lines, expectations and pixel size.
        patience: as the `Tracker` has it.
    """

    def __init__(self, inspection: Inspection, patience: int = PATIENCE) -> None:
        self._inspection, self._patience, self._updates = inspection, patience, 0
        regions = [each.points for each in inspection.zones.regions.values()]
        self._lines = {
            name: LineCounter(line.points, patience, regions=regions)
            for name, line in inspection.zones.lines.items()
        }
        self._objects: dict[int, _Object] = {}
        self._gone = inspection.add_up([])  # the objects that are no longer followed

    def update(self, tracked: Detections, image_size: tuple[int, int] | None = None) -> Count:
        """Return the totals so far, with the new crossings and without a verdict.

        Args:
            tracked: what `Tracker.update` gave for the next frame, also if that is nothing.
            image_size: its width and height, for measuring and for lines at the edge.
        """
        self._updates += 1
        self._note_sightings(tracked := self._inspection.select(tracked, image_size))
        crossings = [
            crossing._replace(line=name or None)
            for name, counter in self._lines.items()
            for crossing in counter.update(tracked, image_size)
        ]
        self._note_crossings(crossings)
        oldest = self._updates - self._patience
        gone = [track for track, each in self._objects.items() if each.last_update < oldest]
        self._gone = add_counts(self._gone, self._add_up(map(self._objects.pop, gone)))
        return self._read_totals()._replace(crossings=crossings)

    def finish(self, error: str | None = None, warning: str | None = None) -> Count:
        """Return the totals of the whole video, with the verdict.

        Args:
            error: why some of the video was not examined, if so. It then fails.
            warning: why some frame cannot be trusted, if so. It then fails too.
        """
        for counter in self._lines.values():
            self._note_crossings(counter.finish())
        for each in self._objects.values():
            if not self._lines and each.sightings == self._updates:  # the video may be very short
                each.label = each.scores.most_common(1)[0][0]
        totals = self._read_totals() if self._updates else Count()
        return self._inspection.judge(totals._replace(error=error, warning=warning))

    def _note_sightings(self, found: Detections) -> None:
        if found.track_ids is None:
            raise SettingsError("These detections have no track_ids. Give them to a Tracker first.")
        regions = self._inspection.zones.locate(centres(found.boxes))
        for index, record in enumerate(found.records()):
            each = self._objects.setdefault(record["track"], _Object())
            each.last_update, each.last_regions = self._updates, regions[index]
            each.sightings += 1
            each.scores[record["label"]] += record["score"]
            if found.measurements is not None and not record["cut"]:
                each.add_size(found.measurements[index])
            if not self._lines:
                each.regions.update(regions[index])
                if each.sightings >= _SIGHTINGS:
                    each.label = each.scores.most_common(1)[0][0]

    def _note_crossings(self, crossings: Iterable[Crossing]) -> None:
        for crossing in crossings:
            each = self._objects[crossing.track_id]
            each.label = each.label or crossing.label
            each.regions.update(each.last_regions)

    def _add_up(self, objects: Iterable[_Object]) -> Count:
        counted = [(o.label, o.regions, o.size) for o in objects if o.label is not None]
        return self._inspection.add_up(counted)

    def _read_totals(self) -> Count:
        totals = add_counts(self._gone, self._add_up(self._objects.values()))
        if not self._lines:
            return totals
        fill = self._inspection.fill
        of_all: dict[str, Counter[str]] = {}
        for counter in self._lines.values():
            for way, counts in counter.directions.items():
                of_all[way] = of_all.get(way, Counter()) + counts
        named = {name: counter for name, counter in self._lines.items() if name}
        by_line = {
            name: {way: fill(counts) for way, counts in counter.directions.items()}
            for name, counter in named.items()
        }
        return totals._replace(
            directions={way: fill(counts) for way, counts in of_all.items()},
            lines={name: fill(counter.counts) for name, counter in named.items()} or None,
            line_directions=by_line or None,
        )
