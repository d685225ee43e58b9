"""Giving detections identities that last from frame to frame.

As in SORT, each track predicts its place, and the Hungarian method pairs tracks with detections.
Unlike SORT, it goes by distance, since a fast object's boxes do not overlap, and it uses the motion
that objects share on a belt or under a panning camera.
"""

import math
from collections import deque
from dataclasses import replace
from statistics import median_high

import numpy as np

from detector.datasets.detections import Detections
from detector.errors import SettingsError
from detector.tracking.association import (
    SHARED_VOTES,
    associate,
    associate_leaps,
    find_shared_shift,
    is_repeat,
    measure_misfit,
)
from detector.tracking.tracks import Tracks

PATIENCE = 30

_SETTLED_HITS = 3
_INTERVALS = 9  # the latest ones between frames, whose median is the usual one
_CLEAR_MISFIT = 0.2  # sizes of the object


class Tracker:
    """Gives each object an identity that lasts from frame to frame. Use one for each video.

    Args:
        patience: for how many updates an object may go unseen, and still keep its identity.
    """

    def __init__(self, patience: int = PATIENCE) -> None:
        if not (isinstance(patience, int | np.integer) and patience >= 0):
            raise SettingsError(f"patience is {patience!r}; give a number of frames, 0 or more.")
        self._patience, self._last_id = patience, 0
        self._now: float | None = None
        self._intervals: deque[float] = deque(maxlen=_INTERVALS)
        self._last_change, self._still_frames = Detections.empty(), 0.0
        self._velocity = np.zeros(2)  # the usual one, which a new track starts with
        self._is_velocity_shared = False
        self._tracks = self._start_tracks(Detections.empty())

    def update(
        self, found: Detections, frame: int | None = None, *, time: float | None = None
    ) -> Detections:
        """Return the same detections, with `track_ids` that count from 1.

        Args:
            found: the detections of the next frame, also if there are none.
            frame: its number, if frames may have been left out.
            time: its timestamp, in any unit. It is used in place of `frame`, and also bridges
                frames that were dropped before they were numbered.
        """
        tracks = self._predict(found, self._advance_clock(frame if time is None else time))
        seen, claimed = associate(tracks, found)
        if not self._is_velocity_shared:
            seen, claimed = associate_leaps(tracks, found, seen, claimed)
        kept = tracks[seen].correct(found[claimed])
        lost = tracks[np.setdiff1d(np.arange(len(tracks)), seen)]
        lost = self._share_velocity(kept, lost[lost.misses <= self._patience])
        unclaimed = np.setdiff1d(np.arange(len(found)), claimed)
        if not len(kept) and len(unclaimed) and ((lost.hits == 1) & (lost.misses == 1)).any():
            self._velocity = np.zeros(2)  # it misleads new tracks, which then never correct it
        new = self._start_tracks(found[unclaimed])
        self._tracks = Tracks.joined([kept, new, lost])
        ids = np.empty(len(found), int)
        ids[claimed], ids[unclaimed] = kept.ids, new.ids
        return replace(found, track_ids=ids)

    def _advance_clock(self, now: float | None) -> float:
        """Return the time since the last update, in usual intervals between frames."""
        earlier = self._now
        if now is None:
            now = 0 if earlier is None else earlier + 1
        if not math.isfinite(now) or (earlier is not None and now <= earlier):
            raise SettingsError(f"Frame {now} is out of order. Use a new Tracker for each video.")
        self._now = now
        if earlier is None:
            return 1
        before = median_high(self._intervals or [now - earlier])
        self._intervals.append(now - earlier)
        usual = median_high(self._intervals)
        self._velocity = self._velocity * usual / before
        self._tracks = replace(self._tracks, velocities=self._tracks.velocities * usual / before)
        return (now - earlier) / usual

    def _predict(self, found: Detections, frames: float) -> Tracks:
        """Move the tracks on to this frame.

        If nothing moves, either the objects have stopped or the picture has frozen. The tracks wait
        until something does, and then make up for the wait if that fits clearly better.
        """
        if is_repeat(found, self._last_change):
            self._still_frames += frames
            return self._tracks.predict(0)
        waited, self._still_frames, self._last_change = self._still_frames, 0.0, found
        tracks = self._tracks.predict(frames)
        if 0 < waited <= self._patience:
            later = self._tracks.predict(frames + waited)
            misfit = measure_misfit(tracks, found)
            if misfit > max(_CLEAR_MISFIT, 2 * measure_misfit(later, found)):
                tracks, frames = later, frames + waited
        shift = find_shared_shift(tracks, found)
        return replace(
            tracks, centres=tracks.centres + shift, velocities=tracks.velocities + shift / frames
        )

    def _share_velocity(self, seen: Tracks, lost: Tracks) -> Tracks:
        """Note the usual velocity. If all share it, so do the lost tracks that went that way."""
        settled = seen[seen.hits >= _SETTLED_HITS]
        if not len(settled) and len(seen) >= SHARED_VOTES:  # one young track may be false alarms
            settled = seen
        self._is_velocity_shared = False
        if not len(settled):
            return lost
        self._velocity = usual = np.median(settled.velocities, axis=0)
        speed, spread = np.hypot(*usual), np.median(np.hypot(*(settled.velocities - usual).T))
        self._is_velocity_shared = len(settled) >= SHARED_VOTES and spread <= speed / 4
        if not self._is_velocity_shared:
            return lost
        is_alike = np.hypot(*(lost.velocities - usual).T) < speed
        return replace(lost, velocities=np.where(is_alike[:, None], usual, lost.velocities))

    def _start_tracks(self, found: Detections) -> Tracks:
        ids = self._last_id + 1 + np.arange(len(found))
        self._last_id += len(found)
        return Tracks.start(ids, found, self._velocity)
