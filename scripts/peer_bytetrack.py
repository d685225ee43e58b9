"""ByteTrack and supervision's line counter, on detections in JSON. Runs in its own environment."""

import json
import sys
import time

import numpy as np
import supervision as sv
from trackers import ByteTrackTracker

# Trusting every detection at once, as our tracker does.
TRUSTING = {
    "track_activation_threshold": 0,
    "high_conf_det_threshold": 0,
    "minimum_consecutive_frames": 1,
}


def count(frames: list, line: list, settings: dict) -> tuple[int, float]:
    """Return how many objects crossed the line, and the seconds that it took."""
    tracker, crossed = ByteTrackTracker(**settings), set()
    zone = sv.LineZone(sv.Point(*line[:2]), sv.Point(*line[2:]), [sv.Position.CENTER])
    tables = [np.reshape(rows, (-1, 6)) for rows in frames]  # box, score, label
    started = time.perf_counter()
    for rows in tables:
        found = sv.Detections(rows[:, :4], confidence=rows[:, 4], class_id=rows[:, 5].astype(int))
        tracked = tracker.update(found)
        tracked = tracked[tracked.tracker_id >= 0]
        crossed.update(tracked.tracker_id[np.logical_or(*zone.trigger(tracked))].tolist())
    return len(crossed), time.perf_counter() - started


job = json.load(sys.stdin)
print(json.dumps([[count(v, job["line"], s) for s in ({}, TRUSTING)] for v in job["videos"]]))
