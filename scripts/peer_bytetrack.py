"""ByteTrack and supervision's line counter, on detections in JSON. Runs in its own environment."""

import json
import sys
import time

import numpy as np
import supervision as sv
from trackers import ByteTrackTracker

job = json.load(sys.stdin)
frames = [np.reshape(rows, (-1, 6)) for rows in job["frames"]]  # box, score, label
results = []
# At its defaults, and trusting every detection at once, as our tracker does.
trusting = {
    "track_activation_threshold": 0,
    "high_conf_det_threshold": 0,
    "minimum_consecutive_frames": 1,
}
for settings in ({}, trusting):
    tracker, crossed = ByteTrackTracker(**settings), set()
    zone = sv.LineZone(sv.Point(*job["line"][:2]), sv.Point(*job["line"][2:]), [sv.Position.CENTER])
    started = time.perf_counter()
    for rows in frames:
        found = sv.Detections(rows[:, :4], confidence=rows[:, 4], class_id=rows[:, 5].astype(int))
        tracked = tracker.update(found)
        tracked = tracked[tracked.tracker_id >= 0]
        crossed.update(tracked.tracker_id[np.logical_or(*zone.trigger(tracked))].tolist())
    results.append([len(crossed), time.perf_counter() - started])
print(json.dumps(results))
