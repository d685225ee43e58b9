import numpy as np
import pytest

from detector.geometry.boxes import iou
from detector.geometry.overlap import best_iou, most_inside, overlapping
from tests.geometry.helpers import share_inside


@pytest.mark.parametrize(("count", "others"), [(0, 0), (0, 3), (3, 0), (200, 1), (200, 60)])
def test_it_agrees_with_the_table_of_every_pair(count, others):
    random = np.random.default_rng(0)
    corners = random.uniform(0, 100, (count + others, 2))
    a, b = np.split(
        np.hstack([corners, corners + 2 ** random.uniform(0, 6, corners.shape)]), [count]
    )
    pairs, table = overlapping(a, b), np.zeros((count, others))
    table[pairs.first, pairs.second] = pairs.iou
    assert table == pytest.approx(iou(a, b))
    assert best_iou(a, b) == pytest.approx(table.max(axis=1, initial=0))
    assert most_inside(a, b) == pytest.approx(share_inside(a, b).max(axis=1, initial=0))
