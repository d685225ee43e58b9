import pytest
from scipy.stats import binomtest

from detector.evaluation.held_out import wilson_interval


@pytest.mark.parametrize(("hits", "count"), [(0, 5), (37, 37), (40, 50), (900, 1000)])
def test_the_interval_is_wilsons(hits, count):
    oracle = binomtest(hits, count).proportion_ci(method="wilson")
    assert wilson_interval(hits / count, count) == pytest.approx(list(oracle), abs=1e-4)
