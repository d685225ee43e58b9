import numpy as np
import pytest

from detector.geometry.overlap import best_ioa, best_iou, find_overlaps
from detector.geometry.rotated import rotate_box_axes
from tests.geometry.helpers import iou, random_boxes, share_inside


def test_a_turned_box_is_itself_from_every_side():
    boxes = random_boxes(np.random.default_rng(0), 50, True, room=1e5)
    for quarters in range(4):
        assert best_iou(boxes, rotate_box_axes(boxes, quarters)) == pytest.approx(1, abs=1e-8)
        assert best_ioa(boxes, rotate_box_axes(boxes, quarters)).max() <= 1


@pytest.mark.parametrize("turns", [(False, False), (True, True), (True, False)])
@pytest.mark.parametrize(("count", "others"), [(0, 0), (0, 3), (3, 0), (200, 1), (100, 40)])
def test_it_agrees_with_shapely_on_every_pair(count, others, turns):
    random = np.random.default_rng(0)
    a, b = random_boxes(random, count, turns[0]), random_boxes(random, others, turns[1])
    pairs, table = find_overlaps(a, b), np.zeros((count, others))
    table[pairs.first, pairs.second] = pairs.iou
    assert table == pytest.approx(iou(a, b), abs=1e-9)
    assert best_iou(a, b) == pytest.approx(table.max(axis=1, initial=0))
    assert best_ioa(a, b) == pytest.approx(share_inside(a, b).max(axis=1, initial=0))
