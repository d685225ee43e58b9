"""Counting the objects that cross a line."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from detector.datasets.detections import Detections
from detector.errors import SettingsError
from detector.geometry.boxes import centres, sizes
from detector.geometry.regions import Line, Points, Region
from detector.tracking.tracker import PATIENCE

_CLEARANCE = 0.25  # of an object's size: a centre that is nearer to the line may only be jitter
_UNSEEN_FRAMES = 2  # for which an object may be missed, though it is wholly in view


class Crossing(NamedTuple):
    track_id: int
    label: str
    direction: str
    line: str | None = None  # its name, if the lines have names


@dataclass
class _Path:
    """Where one object has been."""

    side: bool  # of the line, that it comes from: whether it is the positive one
    place: Sequence[float]  # its last centre
    across: float  # and that centre's distance from the line
    waypoint: Sequence[float]  # an earlier centre, from which its heading is measured
    waypoint_update: int
    heading: np.ndarray | None = None  # as long as the way that it may go unseen at an edge
    last_update: int = 0
    has_been_clear: bool = False  # whether it has moved more than it could by jitter
    first_across: float = 0.0
    times_over: int = 0
    is_between_ends: bool = False  # where it last went over
    is_counted: bool = False
    scores: Counter[str] = field(default_factory=Counter)


class LineCounter:
    """Counts the tracked objects whose centres cross a line between its ends.

    An object that is half out of view is seldom detected. So a path that begins or ends at the edge
    of the view is extended beyond it, and a line may lie there too.

    Args:
        line: its ends, `x1, y1, x2, y2`.
        patience: as the `Tracker` has it.
        regions: those that are searched for objects, if not the whole image.

    Attributes:
        counts: for each label, how many objects have crossed. None counts twice.
        directions: the crossings of each label to the "right" and "left" or, if the line is nearer
            level than upright, "down" and "up". An object that comes back is in both.
    """

    def __init__(
        self, line: Points, patience: int = PATIENCE, *, regions: Sequence[Points] = ()
    ) -> None:
        self._line, self._patience, self._updates = Line.of(line), patience, 0
        self._regions = [Region.of(each) for each in regions]
        self._image_size: Sequence[float] = (math.inf, math.inf)
        self._paths: dict[int, _Path] = {}
        self.counts: Counter[str] = Counter()
        self.directions: dict[str, Counter[str]] = {d: Counter() for d in self._line.directions}

    def update(
        self, tracked: Detections, image_size: tuple[int, int] | None = None
    ) -> list[Crossing]:
        """Return the crossings that have become certain with this frame.

        Args:
            tracked: what `Tracker.update` gave for the next frame, also if that is nothing.
            image_size: its width and height, needed for a line at the right or lower edge.
        """
        if tracked.track_ids is None:
            raise SettingsError("These detections have no track_ids. Give them to a Tracker first.")
        self._updates += 1
        self._image_size = image_size or self._image_size
        places, extents = centres(tracked.boxes), sizes(tracked.boxes)
        clearances = _CLEARANCE * np.hypot(*(extents * self._line.normal).T)
        columns = tracked.track_ids, tracked.labels, tracked.scores, places, extents, clearances
        crossings = []
        for track, label, score, place, size, clearance, across in zip(
            *(each.tolist() for each in (*columns, self._line.across(places))), strict=True
        ):
            if not (path := self._paths.get(track)):
                path = self._paths[track] = _Path(across > 0, place, across, place, self._updates)
                path.first_across = across
            path.last_update = self._updates
            path.scores[label] += score
            self._move(path, place, across)
            if math.dist(place, path.waypoint) > max(size) / 2:
                crossings += self._take_heading(track, path, size)
            if path.times_over == 1 and abs(across - path.first_across) > clearance:
                path.has_been_clear = True  # a large object may be wholly in view only briefly
            if abs(across) > clearance:
                path.has_been_clear = True
                crossings += self._settle(track, path)
        return crossings + self._end_paths(self._updates - self._patience)

    def finish(self) -> list[Crossing]:
        """Return the last crossings of a video: those that were only just over, or at an edge."""
        return self._end_paths(self._updates + 1)

    def _move(self, path: _Path, place: Sequence[float], across: float) -> None:
        if (across > 0) != (path.across > 0):
            path.times_over += 1
            path.is_between_ends = self._line.is_crossed(np.array(path.place), np.array(place))
        path.place, path.across = place, across

    def _take_heading(self, track: int, path: _Path, size: Sequence[float]) -> list[Crossing]:
        """Note which way an object goes. The first time, see if it came in across the line."""
        start, frames = np.array(path.waypoint), max(self._updates - path.waypoint_update, 1)
        dx, dy = way = path.place - start
        half_size = math.hypot(dx * size[0], dy * size[1]) / (dx * dx + dy * dy) / 2  # in ways
        has_just_appeared = path.heading is None and path.waypoint_update > 1
        path.heading = way * (half_size + _UNSEEN_FRAMES / frames)
        path.waypoint, path.waypoint_update = path.place, self._updates
        before = start - path.heading
        if has_just_appeared and self._line.is_crossed(before, start) and self._is_unseen(before):
            return [self._count(track, path, bool(self._line.across(start) > 0))]
        return []

    def _end_paths(self, unseen_since: int) -> list[Crossing]:
        crossings = []
        for track in [n for n, each in self._paths.items() if each.last_update < unseen_since]:
            path = self._paths.pop(track)
            if path.heading is not None and path.last_update < self._updates:
                after = path.place + path.heading
                if self._is_unseen(after):
                    self._move(path, after.tolist(), float(self._line.across(after)))
                    path.has_been_clear = True
            crossings += self._settle(track, path)
        return crossings

    def _is_unseen(self, place: np.ndarray) -> bool:
        if (place < 0).any() or (place >= self._image_size).any():
            return True
        return bool(self._regions) and not any(r.contains(place[None])[0] for r in self._regions)

    def _settle(self, track: int, path: _Path) -> list[Crossing]:
        """Count an object if it now lies on the other side."""
        if (path.across > 0) == path.side or not path.has_been_clear:
            return []
        path.side = not path.side
        return [self._count(track, path, path.side)] if path.is_between_ends else []

    def _count(self, track: int, path: _Path, is_to_positive_side: bool) -> Crossing:
        [(label, _)] = path.scores.most_common(1)
        direction = self._line.directions[0 if is_to_positive_side else 1]
        self.directions[direction][label] += 1
        if not path.is_counted:
            self.counts[label] += 1
            path.is_counted = True
        return Crossing(track, label, direction)
