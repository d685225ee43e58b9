import numpy as np
import pytest

from detector.geometry.boxes import iou
from detector.geometry.suppression import Overlap, winners
from tests.geometry.helpers import share_inside


def plain_winners(boxes, limit, eligible):
    cover = np.maximum(share_inside(boxes, boxes), share_inside(boxes, boxes).T)
    clash = (iou(boxes, boxes) > limit.iou) | (cover > limit.cover)
    owners = np.full(len(boxes), -1)
    for winner in range(eligible):
        if owners[winner] < 0:
            owners[(owners < 0) & clash[winner]] = winner
    return owners


@pytest.mark.parametrize("count", [0, 1, 2, 30, 400])
def test_shelves_change_nothing(count):
    random = np.random.default_rng(count)
    corners = random.uniform(0, 200, (count, 2))
    boxes = np.hstack([corners, corners + 2 ** random.uniform(-2, 7, (count, 2))])
    arguments = boxes, Overlap(*random.uniform(0.1, 0.9, 2)), count // 2
    assert np.array_equal(winners(*arguments), plain_winners(*arguments))
