import numpy as np
import pytest

from detector.geometry.suppression import Overlap, find_suppressors, order_by_score
from tests.geometry.helpers import iou, random_boxes, share_inside


def plain_winners(boxes, limit, eligible):
    cover = np.maximum(share_inside(boxes, boxes), share_inside(boxes, boxes).T)
    clash = (iou(boxes, boxes) > limit.iou) | (cover > limit.cover)
    owners = np.full(len(boxes), -1)
    for winner in range(eligible):
        if owners[winner] < 0:
            owners[(owners < 0) & clash[winner]] = winner
    return owners


@pytest.mark.parametrize("are_rotated", [False, True])
@pytest.mark.parametrize("count", [0, 1, 2, 30, 150])
def test_shelves_change_nothing(count, are_rotated):
    random = np.random.default_rng(count)
    boxes = random_boxes(random, count, are_rotated)
    arguments = boxes, Overlap(*random.uniform(0.1, 0.9, 2)), count // 2
    assert np.array_equal(find_suppressors(*arguments), plain_winners(*arguments))


def test_a_cover_of_one_spares_a_turned_box_inside_another():
    for angle in np.linspace(0, 90, 50):
        boxes = np.array([[0, 0, 100.3, 50.1, angle], [40.7, 20.2, 55.9, 27.3, 2 * angle]])
        assert find_suppressors(boxes, Overlap(0.5, cover=1.0)).tolist() == [0, 1]


@pytest.mark.parametrize("seed", range(20))
def test_the_order_is_that_of_sorting_by_every_key(seed):
    random = np.random.default_rng(seed)
    boxes, (scores, decisions) = (
        random.integers(3, size=(10 * seed, 4)),
        random.random((2, 10 * seed)),
    )
    scores, decisions = scores.round(seed % 4), decisions.round(1)
    expected = np.lexsort((*boxes.T, -decisions, -scores))
    assert np.array_equal(order_by_score(boxes, scores, decisions), expected)
