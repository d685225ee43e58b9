import numpy as np
import pytest

from detector.model.kernel_machine import FeatureWeights, KernelMachine, Projection
from detector.svm import Kernel

VECTORS = np.random.default_rng(0).integers(0, 128, (50, 256), np.uint8)


def test_a_kernel_machine_measures_distance_between_weighted_windows():
    weights = np.random.default_rng(2).integers(0, 129, 256, np.uint8)
    scaled = np.floor(VECTORS * (weights / 128) + 0.5)
    support, coefficients = scaled[:2], np.array([1.0, -2.0])
    kernel = Kernel("gaussian", 1e-5)
    machine = KernelMachine(
        FeatureWeights(weights), kernel, support.astype(np.uint8), coefficients, 0.5
    )
    distances = ((scaled[:, None] - support) ** 2).sum(axis=2)
    expected = np.exp(-1e-5 * distances) @ coefficients + 0.5
    assert machine.decide(VECTORS) == pytest.approx(expected, abs=1e-5)
    assert np.abs(machine.support_window(1) - VECTORS[1])[weights >= 64].max() <= 1


def test_a_projection_is_a_rounded_and_clipped_matrix_product():
    axes = np.random.default_rng(1).integers(-127, 128, (64, 256), np.int8)
    scales = np.linspace(1e-4, 1e-3, 64)
    exact = 64 + scales * ((VECTORS - VECTORS[0].astype(float)) @ axes.T)
    assert exact.min() < 0 < 127 < exact.max()
    projected = Projection(axes, scales, VECTORS[0]).apply(VECTORS)
    assert projected == pytest.approx(exact.clip(0, 127), abs=0.501)
