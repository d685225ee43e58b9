import numpy as np
import pytest

from detector.refinement.sides import move_sides, side_targets
from detector.training.regression import jitter_boxes


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("columns", [4, 5])
def test_moving_the_sides_by_their_targets_gives_the_true_box(seed, columns):
    random = np.random.default_rng(seed)
    truth = np.tile([10, 20, 70, 45, random.uniform(-180, 180)], (20, 1))[:, :columns]
    boxes = jitter_boxes(truth, np.array([8, 4]), random.normal(size=(20, 5)))
    assert move_sides(boxes, *side_targets(boxes, truth)) == pytest.approx(truth)


def test_the_sides_go_clockwise_from_the_top_and_shift_inwards():
    shifts, _ = side_targets(np.array([[0.0, 0, 100, 50]]), np.array([[4.0, 5, 102, 35]]))
    assert shifts[0] == pytest.approx([0.1, -0.02, 0.3, 0.04])
