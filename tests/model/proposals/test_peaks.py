import numpy as np
import pytest
from scipy.ndimage import maximum_filter

from detector.model.proposals.peaks import find_peaks


@pytest.mark.parametrize("seed", range(30))
def test_it_follows_the_definition(seed):
    random = np.random.default_rng(seed)
    sums = random.integers(-20, 20, random.integers(1, (4, 9, 70)), np.int32)
    start, stop = sorted(random.integers(sums.shape[1] + 1, size=2))
    threshold, tolerance = random.choice([-np.inf, -3, 0, 8]), random.choice([0, 2, np.inf])
    decisions = sums * 0.5 - 1
    best = maximum_filter(decisions.max(axis=0), 3, mode="nearest")
    passes = (decisions >= threshold) & (decisions + tolerance >= best)
    expected = {
        (7, row + 2, column + 3, pose, sums[pose, row, column])
        for pose, row, column in np.argwhere(passes)
        if start <= row < stop
    }
    found = find_peaks(sums, (start, stop), (0.5, -1.0), (threshold, tolerance), (7, 2, 3))
    assert sorted(map(tuple, found)) == sorted(expected)
