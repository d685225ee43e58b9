import numpy as np
import pytest

from detector.geometry.boxes import iou, share_inside
from detector.geometry.overlap import nearest


@pytest.mark.parametrize(("count", "others"), [(0, 0), (0, 3), (3, 0), (200, 1), (200, 60)])
def test_it_agrees_with_the_table_of_every_pair(count, others):
    random = np.random.default_rng(0)
    corners = random.uniform(0, 100, (count + others, 2))
    a, b = np.split(
        np.hstack([corners, corners + 2 ** random.uniform(0, 6, corners.shape)]), [count]
    )
    near, table = nearest(a, b), np.hstack([iou(a, b), np.zeros((count, 1))])
    assert near.iou == pytest.approx(table.max(axis=1))
    assert near.iou == pytest.approx(table[np.arange(count), near.which])
    assert near.inside == pytest.approx(share_inside(a, b).max(axis=1, initial=0))
