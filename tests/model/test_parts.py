import numpy as np
import pytest

from detector.model.parts import (
    BoxFit,
    Calibration,
    KernelMachine,
    Plane,
    Screen,
    SizePrior,
    emphasised,
)
from detector.svm import Expansion, Kernel

VECTORS = np.random.default_rng(0).integers(0, 128, (50, 256), np.uint8)
WEIGHTS = np.random.default_rng(1).normal(0, 1e-3, 256).astype(np.float32)


def test_a_plane_is_a_weighted_sum():
    assert Plane(WEIGHTS, 2).decide(VECTORS) == pytest.approx(VECTORS @ WEIGHTS + 2, abs=1e-5)


def test_a_rounded_screen_stays_near_its_plane():
    screen = Screen.rounded(WEIGHTS, 2, VECTORS.mean(axis=0))
    errors = screen.decide(VECTORS) - (VECTORS @ WEIGHTS + 2)
    assert np.abs(errors).max() < 0.03
    assert errors.mean() == pytest.approx(0, abs=1e-4)


def test_applying_the_corrections_gives_the_true_box():
    found, truth = np.array([[10.0, 20, 50, 80]]), np.array([[14.0, 18, 48, 90]])
    planes = tuple(Plane(0 * WEIGHTS, bias) for bias in BoxFit.corrections(found, truth)[0])
    assert BoxFit(planes).apply(VECTORS[:1], found) == pytest.approx(truth)


def test_scores_rise_from_zero_to_one_without_overflow():
    scores = Calibration(4, 0).score(np.array([-1e9, -1, 0, 1, 1e9]))
    assert scores == pytest.approx([0, 0.018, 0.5, 0.982, 1], abs=1e-3)


def test_a_size_prior_pulls_and_marks_down_but_only_so_far():
    prior = SizePrior(width=20, height=40, spread=np.log(2), pull=0.5, penalty=0.1)
    shape = np.array([-10.0, -20, 10, 20])
    boxes, decisions = prior.apply(np.outer([1, 4, 8, 64], shape), np.zeros(4))
    assert boxes == pytest.approx(np.outer([1, 2, 8**0.5, 64 / 8**0.5], shape))
    assert decisions == pytest.approx([0, -0.4, -0.9, -0.9])


def test_a_kernel_machine_measures_distance_between_emphasised_windows():
    emphasis = np.random.default_rng(2).integers(0, 129, 256, np.uint8)
    scaled = np.floor(VECTORS * (emphasis / 128) + 0.5)
    assert np.array_equal(emphasised(VECTORS, emphasis), scaled)
    support, coefficients = scaled[:2], np.array([1.0, -2.0])
    expansion = Expansion(Kernel("gaussian", 1e-5), support.astype(np.uint8), coefficients, 0.5)
    machine = KernelMachine(emphasis, expansion)
    distances = ((scaled[:, None] - support) ** 2).sum(axis=2)
    expected = np.exp(-1e-5 * distances) @ coefficients + 0.5
    assert machine.decide(VECTORS) == pytest.approx(expected, abs=1e-5)
    assert np.abs(machine.support_window(1) - VECTORS[1])[emphasis >= 64].max() <= 1
