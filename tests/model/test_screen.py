import numpy as np
import pytest

from detector.model.screen import CROWD_FACTOR, Budget, Screen

VECTORS = np.random.default_rng(0).integers(0, 128, (50, 256), np.uint8)
WEIGHTS = np.random.default_rng(1).normal(0, 1e-3, 256).astype(np.float32)


def test_a_rounded_screen_stays_near_its_plane():
    screen = Screen.rounded(WEIGHTS, 2, VECTORS.mean(axis=0))
    errors = screen.decide(VECTORS) - (VECTORS @ WEIGHTS + 2)
    assert np.abs(errors).max() < 0.03
    assert errors.mean() == pytest.approx(0, abs=1e-4)


@pytest.mark.parametrize(
    ("budget", "scanned", "kept"),
    [
        (Budget(10), 10**6, 10),
        (Budget(2000), 10**6, 1000),
        (Budget(10, share=0.001), 5000, 10),
        (Budget(10, share=0.001), 50_000, 50),
        (Budget(10, crowd_threshold=969.5), 5000, 30),
        (Budget(10, crowd_threshold=0), 5000, 10 * CROWD_FACTOR),
    ],
)
def test_a_budget_grows_with_area_and_crowding_but_only_so_far(budget, scanned, kept):
    screened = np.random.default_rng(0).permutation(1000).astype(float)
    assert (screened > budget.cutoff(screened, scanned)).sum() == kept
