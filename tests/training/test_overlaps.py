import numpy as np

from detector.geometry.suppression import Overlap
from detector.training.overlaps import overlap_limits


def test_crowded_labels_get_looser_limits():
    assert overlap_limits([np.array([[0.0, 0, 10, 10], [20, 0, 30, 10]])]) == Overlap()
    assert overlap_limits([np.array([[0.0, 0, 10, 10], [4, 0, 14, 10]])]).iou > 6 / 14
