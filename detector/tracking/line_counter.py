"""Counting the objects that cross a line."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from detector.datasets.detections import Detections
from detector.errors import SettingsError
from detector.geometry.boxes import centres, sizes
from detector.geometry.regions import Line, Points
from detector.tracking.tracker import PATIENCE

_CLEARANCE = 0.25  # of an object's size: a centre that is nearer to the line may only be jitter


class Crossing(NamedTuple):
    track_id: int
    label: str
    direction: str


@dataclass
class _Passage:
    """The path of one object, relative to the line."""

    side: bool  # the one that it comes from: whether it is the positive one
    across: float  # its last place
    along: float
    seen: int = 0
    has_been_clear: bool = False
    is_between_ends: bool = False  # where it last went over
    is_counted: bool = False
    scores: Counter[str] = field(default_factory=Counter)

    @property
    def is_over(self) -> bool:
        return (self.across > 0) != self.side

    def move(self, across: float, along: float) -> None:
        if (across > 0) != (self.across > 0):
            share = self.across / (self.across - across)
            self.is_between_ends = 0 <= self.along + share * (along - self.along) <= 1
        self.across, self.along = across, along


class LineCounter:
    """Counts the tracked objects whose centres cross a line between its ends.

    Args:
        line: its ends, `x1, y1, x2, y2`.
        patience: as the `Tracker` has it.

    Attributes:
        counts: for each label, how many objects have crossed. None counts twice.
        directions: the crossings of each label to the "right" and "left" or, if the line is nearer
            level than upright, "down" and "up". An object that comes back is in both.
    """

    def __init__(self, line: Points, patience: int = PATIENCE) -> None:
        self._line, self._patience, self._updates = Line.of(line), patience, 0
        self._passages: dict[int, _Passage] = {}
        self.counts: Counter[str] = Counter()
        self.directions: dict[str, Counter[str]] = {d: Counter() for d in self._line.directions}

    def update(self, tracked: Detections) -> list[Crossing]:
        """Return the crossings that have become certain with this frame.

        Args:
            tracked: what `Tracker.update` gave for the next frame, also if that is nothing.
        """
        if tracked.track_ids is None:
            raise SettingsError("These detections have no track_ids. Give them to a Tracker first.")
        self._updates += 1
        line, places = self._line, centres(tracked.boxes)
        clearances = _CLEARANCE * np.hypot(*(sizes(tracked.boxes) * line.normal).T)
        columns = tracked.track_ids, tracked.labels, tracked.scores, clearances
        crossings = []
        for track, label, score, clearance, across, along in zip(
            *(each.tolist() for each in (*columns, line.across(places), line.along(places))),
            strict=True,
        ):
            passage = self._passages.setdefault(track, _Passage(across > 0, across, along))
            passage.move(across, along)
            passage.seen = self._updates
            passage.scores[label] += score
            if abs(across) > clearance:
                passage.has_been_clear = True
                crossings += self._settle(track, passage)
        return crossings + self._forget(self._updates - self._patience)

    def finish(self) -> list[Crossing]:
        """At the end of the video: count the objects that were last seen only just over."""
        return self._forget(self._updates + 1)

    def _forget(self, unseen_since: int) -> list[Crossing]:
        gone = [track for track, each in self._passages.items() if each.seen < unseen_since]
        return [each for track in gone for each in self._settle(track, self._passages.pop(track))]

    def _settle(self, track: int, passage: _Passage) -> list[Crossing]:
        if not (passage.is_over and passage.has_been_clear):
            return []
        passage.side = not passage.side
        if not passage.is_between_ends:
            return []
        [(label, _)] = passage.scores.most_common(1)
        direction = self._line.directions[0 if passage.side else 1]
        self.directions[direction][label] += 1
        if not passage.is_counted:
            self.counts[label] += 1
            passage.is_counted = True
        return [Crossing(track, label, direction)]
