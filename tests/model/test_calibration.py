import numpy as np
import pytest

from detector.model.calibration import Calibration


def test_scores_rise_from_zero_to_one_without_overflow():
    scores = Calibration(4, 0).score(np.array([-1e9, -1, 0, 1, 1e9]))
    assert scores == pytest.approx([0, 0.018, 0.5, 0.982, 1], abs=1e-3)
