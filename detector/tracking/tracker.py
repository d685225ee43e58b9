"""Matching detections to objects from frame to frame.

As in SORT, each track predicts its place, and the Hungarian method pairs tracks with detections.
Unlike SORT, it goes by distance, since a fast object's boxes do not overlap, and it uses the motion
that objects share on a belt or under a panning camera.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import min_weight_full_bipartite_matching
from scipy.spatial import KDTree

from detector.datasets.detections import Detections
from detector.errors import SettingsError
from detector.geometry.boxes import around, centres, sizes
from detector.geometry.overlap import find_overlaps
from detector.tracking.tracks import JITTER, Tracks

PATIENCE = 30

# How far a detection may lie from a track's predicted place, in sizes of the object:
_REACH = 0.8
_FIRST_REACH = 1.3  # while its speed is a guess
_LAST_REACH = 0.3  # once it has not followed up its only sighting, and may be a false alarm
_SHARED_REACH = 3.0  # if others have moved in the same way
_SIZE_RATIO = 2.5  # and how much larger or smaller it may be

_SIZE_JITTER = 0.3  # of the logarithm
_OTHER_LABEL = 4.0  # costs, as negative log likelihoods
_NO_MATCH = 12.0
_SETTLED_HITS = 3
_SHARED_VOTES = 3


class _Pairs(NamedTuple):
    track: np.ndarray
    detection: np.ndarray
    offsets: np.ndarray  # in pixels


class Tracker:
    """Gives each object an identity that lasts from frame to frame. Use one for each video.

    Args:
        patience: for how many updates an object may go unseen, and still keep its identity.
    """

    def __init__(self, patience: int = PATIENCE) -> None:
        if not (isinstance(patience, int | np.integer) and patience >= 0):
            raise SettingsError(f"patience is {patience!r}; give a number of frames, 0 or more.")
        self._patience, self._frame, self._last_id = patience, -1, 0
        self._velocity = np.zeros(2)  # the usual one, which a new track starts with
        self._tracks = self._start_tracks(Detections.empty())

    def update(self, found: Detections, frame: int | None = None) -> Detections:
        """Return the same detections, with `track_ids` that count from 1.

        Args:
            found: the detections of the next frame, also if there are none.
            frame: its number, if frames may have been left out.
        """
        elapsed = 1 if frame is None else frame - self._frame
        if elapsed < 1:
            raise SettingsError(f"Frame {frame} is out of order. Use a new Tracker for each video.")
        self._frame += elapsed
        tracks = _follow_shared_shift(self._tracks.predict(elapsed), found, elapsed)
        seen, claimed = _assign(tracks, found)
        own = found[claimed]
        kept = tracks[seen].correct(own.labels, centres(own.boxes), _sizes(own))
        lost = tracks[np.setdiff1d(np.arange(len(tracks)), seen)]
        lost = lost[lost.misses <= self._patience]
        if len(settled := kept[kept.hits >= min(_SETTLED_HITS, kept.hits.max(initial=0))]):
            self._velocity = np.median(settled.velocities, axis=0)
            lost = _carry_lost_tracks(lost, settled, self._velocity)
        unclaimed = np.setdiff1d(np.arange(len(found)), claimed)
        new = self._start_tracks(found[unclaimed])
        self._tracks = Tracks.joined([kept, new, lost])
        ids = np.empty(len(found), int)
        ids[claimed], ids[unclaimed] = kept.ids, new.ids
        return replace(found, track_ids=ids)

    def _start_tracks(self, found: Detections) -> Tracks:
        ids = self._last_id + 1 + np.arange(len(found))
        self._last_id += len(found)
        return Tracks.start(ids, found.labels, centres(found.boxes), _sizes(found), self._velocity)


def _assign(tracks: Tracks, found: Detections) -> tuple[np.ndarray, np.ndarray]:
    """Return the likeliest pairing, as indices of tracks and of their detections."""
    guessed = np.where(tracks.misses <= _SETTLED_HITS, _FIRST_REACH, _LAST_REACH)
    pairs = _find_pairs(tracks, found, np.where(tracks.hits > 1, _REACH, guessed))
    near, candidates = tracks[pairs.track], found[pairs.detection]
    variances = near.variances.clip(max=_REACH**2 / 4)  # so that distance always counts
    costs = (
        ((pairs.offsets / near.sizes) ** 2).sum(axis=1) / (2 * variances)
        + np.log(variances / JITTER**2)
        + (np.log(_sizes(candidates) / near.sizes) ** 2).sum(axis=1) / (2 * _SIZE_JITTER**2)
        + _OTHER_LABEL * (near.labels != candidates.labels)
        + np.log(near.misses)
    )
    # Each track also has a column of its own, which stands for going unseen.
    every = np.arange(len(tracks))
    places = np.append(pairs.track, every), np.append(pairs.detection, len(found) + every)
    costs = np.append(costs, np.full(len(tracks), _NO_MATCH))
    table = coo_array((costs, places), (len(tracks), len(found) + len(tracks)))
    rows, columns = min_weight_full_bipartite_matching(table.tocsr())
    return rows[columns < len(found)], columns[columns < len(found)]


def _follow_shared_shift(tracks: Tracks, found: Detections, elapsed: int) -> Tracks:
    """Follow a jolt that most objects share, as when a belt starts or stops.

    Every nearby pair votes for its offset. A shift must clearly beat staying put.
    """
    recent = tracks[tracks.misses == 1]
    if min(len(recent), len(found)) < _SHARED_VOTES:
        return tracks
    offsets = _find_pairs(recent, found, np.full(len(recent), _SHARED_REACH)).offsets
    if not len(offsets):
        return tracks
    size = np.median(recent.sizes, axis=0)
    shifts, tolerance = offsets / size, 2.5 * JITTER
    tree = KDTree(shifts)
    votes = tree.query_ball_point(shifts, tolerance, return_length=True)
    staying = tree.query_ball_point((0, 0), tolerance, return_length=True)
    # Evenly spaced objects vote alike for several shifts, of which the shortest is likeliest.
    best = np.where(votes >= 0.7 * votes.max(), np.hypot(*shifts.T), np.inf).argmin()
    if votes[best] < max(_SHARED_VOTES, len(recent) / 2, 2 * staying):
        return tracks
    shift = np.median(offsets[tree.query_ball_point(shifts[best], 2 * tolerance)], axis=0)
    return replace(
        tracks, centres=tracks.centres + shift, velocities=tracks.velocities + shift / elapsed
    )


def _carry_lost_tracks(lost: Tracks, settled: Tracks, usual: np.ndarray) -> Tracks:
    """Give unseen tracks the velocity that all others share, unless they went another way."""
    speed = np.hypot(*usual)
    spread = np.median(np.hypot(*(settled.velocities - usual).T))
    if len(settled) < _SHARED_VOTES or spread > speed / 4:
        return lost
    is_alike = np.hypot(*(lost.velocities - usual).T) < speed
    return replace(lost, velocities=np.where(is_alike[:, None], usual, lost.velocities))


def _find_pairs(tracks: Tracks, found: Detections, reach: np.ndarray) -> _Pairs:
    """Pair each track with the detections of about its size, within `reach` of those sizes."""
    places = centres(found.boxes)
    windows = around(tracks.centres, 2 * reach[:, None] * tracks.sizes)
    track, detection, *_ = find_overlaps(windows, around(places, np.ones(2)))
    offsets, own = places[detection] - tracks.centres[track], tracks.sizes[track]
    is_alike = (np.abs(np.log(_sizes(found)[detection] / own)) <= np.log(_SIZE_RATIO)).all(axis=1)
    is_kept = is_alike & (np.hypot(*(offsets / own).T) <= reach[track])
    return _Pairs(track[is_kept], detection[is_kept], offsets[is_kept])


def _sizes(found: Detections) -> np.ndarray:
    return sizes(found.boxes).clip(1)
