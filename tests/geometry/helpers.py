from detector.geometry.boxes import areas, intersections


def share_inside(first, second):
    """The share of each box of `first` that lies inside each box of `second`."""
    return intersections(first, second) / areas(first)[:, None]
