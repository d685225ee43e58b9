import numpy as np
import pytest

from detector.model.linear_stage import LinearStage

VECTORS = np.random.default_rng(0).integers(0, 128, (50, 256), np.uint8)
WEIGHTS = np.random.default_rng(1).normal(0, 1e-3, 256).astype(np.float32)


def test_a_rounded_svm_stays_near_its_plane():
    linear = LinearStage.rounded(WEIGHTS, 2, VECTORS.mean(axis=0))
    errors = linear.decide(VECTORS) - (VECTORS @ WEIGHTS + 2)
    assert np.abs(errors).max() < 0.03
    assert errors.mean() == pytest.approx(0, abs=1e-4)
