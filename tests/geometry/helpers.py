import numpy as np
from shapely import Polygon

from detector.geometry.rotated import corners


def table(first, second, measure):
    shapes = [[Polygon(each) for each in corners(boxes)] for boxes in (first, second)]
    values = [measure(a, b) for a in shapes[0] for b in shapes[1]]
    return np.reshape(values, (len(first), len(second)))


def iou(first, second):
    return table(first, second, lambda a, b: (a & b).area / (a | b).area if a.intersects(b) else 0)


def share_inside(first, second):
    """The share of each box of `first` that lies inside each box of `second`."""
    return table(first, second, lambda a, b: (a & b).area / a.area if a.intersects(b) else 0)


def random_boxes(random, count, are_rotated, room=100):
    starts = random.uniform(0, room, (count, 2))
    boxes = np.hstack([starts, starts + 2 ** random.uniform(-1, 6.5, (count, 2))])
    # Right angles are the awkward ones, since edges then run along each other.
    angles = np.where(
        random.random(count) < 0.3,
        90.0 * random.integers(4, size=count),
        random.uniform(-400, 400, count),
    )
    return np.column_stack([boxes, angles]) if are_rotated else boxes
