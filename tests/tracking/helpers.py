import numpy as np

from detector import Detections
from detector.geometry.boxes import around

SIZE = 40


def seen(places, labels="part"):
    """Square objects with these centres."""
    places = np.reshape(places, (-1, 2)).astype(float)
    boxes = around(places, np.full(places.shape, SIZE))
    return Detections(boxes, np.full(len(places), 0.9), np.full(len(places), labels))


def belt(seed, steps, missed=0.1, lanes=3, width=480):
    """For each frame, which of 12 objects a lane are seen, and their jittery detections."""
    random = np.random.default_rng(seed)
    gaps = SIZE * (1.2 + random.exponential(1, (lanes, 12)))
    starts = np.column_stack([-gaps.cumsum(axis=1).ravel(), np.arange(lanes).repeat(12) * 50])
    offset = 0
    while starts[:, 0].min() + offset < width:
        places = starts + np.array([offset, 25]) + random.normal(0, 0.04 * SIZE, starts.shape)
        in_view = (places[:, 0] > 0) & (places[:, 0] < width)
        which = random.permutation(np.flatnonzero(in_view & (random.random(len(places)) > missed)))
        yield which, seen(places[which])
        offset += SIZE * next(steps)
