"""Pairing tracks with detections. Each meets only its nearest few, so the cost is near linear."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components, min_weight_full_bipartite_matching
from scipy.spatial import KDTree

from detector.datasets.detections import Detections
from detector.geometry.boxes import centres
from detector.tracking.tracks import JITTER, Tracks, box_sizes

SHARED_VOTES = 3  # objects that must move alike, for their motion to count as shared

# How far a detection may lie from a track's predicted place, in sizes of the object:
_REACH = 0.8
_FIRST_REACH = 1.3  # while its speed is a guess
_LAST_REACH = 0.3  # once it has not followed up its only sighting, and may be a false alarm
_LEAP = 3.0  # if others have moved in the same way, or it is the only candidate
_STILL = 0.02

_FOLLOW_UP = 3  # frames
_SIZE_RATIO = 2.5  # how much larger or smaller than its track a detection may be
_SIZE_JITTER = 0.3  # of the logarithm
_OTHER_LABEL = 4.0  # costs, as negative log likelihoods
_NO_MATCH = 12.0
_CANDIDATES = 8  # for each track
_GROUPS = 500  # that are solved together
_VOTERS = 100  # tracks, which are plenty to show a shared shift

Matches = tuple[np.ndarray, np.ndarray]  # indices of tracks, and of their detections


class _Pairs(NamedTuple):
    track: np.ndarray
    detection: np.ndarray
    offsets: np.ndarray  # in pixels


def associate(tracks: Tracks, found: Detections) -> Matches:
    """Return the likeliest pairing, by distance, size and label."""
    guessed = np.where(tracks.misses <= _FOLLOW_UP, _FIRST_REACH, _LAST_REACH)
    pairs = _find_pairs(tracks, found, np.where(tracks.hits > 1, _REACH, guessed))
    near, candidates = tracks[pairs.track], found[pairs.detection]
    variances = near.variances.clip(max=_REACH**2 / 4)  # so that distance always counts
    costs = (
        ((pairs.offsets / near.sizes) ** 2).sum(axis=1) / (2 * variances)
        + np.log(variances / JITTER**2)
        + (np.log(box_sizes(candidates) / near.sizes) ** 2).sum(axis=1) / (2 * _SIZE_JITTER**2)
        + _OTHER_LABEL * (near.labels != candidates.labels)
        + np.log(near.misses)
    )
    # The solver's time is quadratic, so it gets a few independent groups of tracks at a time.
    nodes = len(tracks) + len(found)
    links = pairs.track, len(tracks) + pairs.detection
    _, groups = connected_components(coo_array((np.ones(len(costs)), links), (nodes, nodes)))
    batches = groups[pairs.track] // _GROUPS
    chosen = [
        _assign(pairs.track[mask], pairs.detection[mask], costs[mask])
        for mask in (batches == batch for batch in np.unique(batches))
    ]
    seen, claimed = np.hstack([np.empty((2, 0), int), *chosen])
    return seen, claimed


def _assign(track: np.ndarray, detection: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """Return the cheapest set of the pairs, as a row of tracks and a row of their detections."""
    tracks, rows = np.unique(track, return_inverse=True)
    detections, columns = np.unique(detection, return_inverse=True)
    # Each track also has a column of its own, which stands for going unseen.
    every = np.arange(len(tracks))
    places = np.append(rows, every), np.append(columns, len(detections) + every)
    table = coo_array((np.append(costs, np.full(len(tracks), _NO_MATCH)), places))
    rows, columns = min_weight_full_bipartite_matching(table.tocsr())
    is_seen = columns < len(detections)
    return np.array([tracks[rows[is_seen]], detections[columns[is_seen]]])


def associate_leaps(
    tracks: Tracks, found: Detections, seen: np.ndarray, claimed: np.ndarray
) -> Matches:
    """Add the fast objects: a track that began in the last frame, and its only free candidate."""
    is_young = (tracks.hits == 1) & (tracks.misses == 1)
    if is_young[seen].sum() >= SHARED_VOTES:  # their fellows are slow, so these were only missed
        return seen, claimed
    young = np.setdiff1d(np.flatnonzero(is_young), seen)
    free = np.setdiff1d(np.arange(len(found)), claimed)
    unmoved = replace(tracks, centres=tracks.sighted)  # their speed was a guess, and a wrong one
    track, detection, _ = _find_pairs(unmoved[young], found[free], _LEAP)
    is_only = (np.bincount(track)[track] == 1) & (np.bincount(detection)[detection] == 1)
    track, detection = young[track[is_only]], free[detection[is_only]]
    is_alike = tracks.labels[track] == found.labels[detection]
    return np.append(seen, track[is_alike]), np.append(claimed, detection[is_alike])


def find_shared_shift(tracks: Tracks, found: Detections) -> np.ndarray:
    """Return the jolt that most objects share, as when a belt starts or stops, or else zero.

    Every nearby pair votes for its offset. A shift must clearly beat staying put.
    """
    recent = tracks[tracks.misses == 1]
    recent = recent[:: 1 + len(recent) // _VOTERS]
    if min(len(recent), len(found)) < SHARED_VOTES:
        return np.zeros(2)
    if not len(offsets := _find_pairs(recent, found, _LEAP, 4 * _CANDIDATES).offsets):
        return np.zeros(2)
    shifts, tolerance = offsets / np.median(recent.sizes, axis=0), 2.5 * JITTER
    tree = KDTree(shifts)
    votes = tree.query_ball_point(shifts, tolerance, return_length=True)
    staying = tree.query_ball_point((0, 0), tolerance, return_length=True)
    # Evenly spaced objects vote alike for several shifts, of which the shortest is likeliest.
    best = np.where(votes >= 0.7 * votes.max(), np.hypot(*shifts.T), np.inf).argmin()
    if votes[best] < max(SHARED_VOTES, len(recent) / 2, 2 * staying):
        return np.zeros(2)
    return np.median(offsets[tree.query_ball_point(shifts[best], 2 * tolerance)], axis=0)


def measure_misfit(tracks: Tracks, found: Detections) -> float:
    """Return the typical distance from a track that was just seen to its nearest detection."""
    recent = tracks[tracks.misses == 1]
    if not (len(recent) and len(found)):
        return 0.0
    distances, _ = KDTree(centres(found.boxes)).query(recent.centres)
    return float(np.quantile(distances / recent.sizes.mean(axis=1), 0.5, method="lower"))


def is_repeat(found: Detections, earlier: Detections) -> bool:
    """Return whether there are detections, and each lies just where an earlier one did."""
    if not 0 < len(found) <= len(earlier):
        return False
    distances, _ = KDTree(earlier.boxes).query(found.boxes, p=np.inf)
    return bool((distances <= _STILL * box_sizes(found).mean(axis=1)).all())


def _find_pairs(
    tracks: Tracks, found: Detections, reach: np.ndarray | float, most: int = _CANDIDATES
) -> _Pairs:
    """Pair each track with the nearest detections of about its size, within `reach` sizes."""
    places = centres(found.boxes)
    _, nearest = KDTree(places).query(tracks.centres, most)
    track, rank = np.nonzero(nearest < len(found))
    detection = nearest[track, rank]
    offsets, own = places[detection] - tracks.centres[track], tracks.sizes[track]
    is_near = np.hypot(*(offsets / own).T) <= np.broadcast_to(reach, len(tracks))[track]
    is_alike = np.abs(np.log(box_sizes(found)[detection] / own)) <= np.log(_SIZE_RATIO)
    is_kept = is_near & is_alike.all(axis=1)
    return _Pairs(track[is_kept], detection[is_kept], offsets[is_kept])
