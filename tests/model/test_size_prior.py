import numpy as np
import pytest

from detector.model.size_prior import SizePrior


def test_a_size_prior_pulls_and_marks_down_but_only_so_far():
    prior = SizePrior(width=20, height=40, spread=np.log(2), pull=0.5, penalty=0.1)
    shape = np.array([-10.0, -20, 10, 20])
    boxes, decisions = prior.apply(np.outer([1, 4, 8, 64], shape), np.zeros(4))
    assert boxes == pytest.approx(np.outer([1, 2, 8**0.5, 64 / 8**0.5], shape))
    assert decisions == pytest.approx([0, -0.4, -0.9, -0.9])
