import numpy as np
import pytest

from detector.model.plane import Plane

VECTORS = np.random.default_rng(0).integers(0, 128, (50, 256), np.uint8)
WEIGHTS = np.random.default_rng(1).normal(0, 1e-3, 256).astype(np.float32)


def test_a_plane_is_a_weighted_sum():
    assert Plane(WEIGHTS, 2).decide(VECTORS) == pytest.approx(VECTORS @ WEIGHTS + 2, abs=1e-5)
