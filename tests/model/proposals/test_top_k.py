import numpy as np
import pytest

from detector.model.proposals.top_k import CROWD_FACTOR, TopK


@pytest.mark.parametrize(
    ("top_k", "scanned", "kept"),
    [
        (TopK(10), 10**6, 10),
        (TopK(2000), 10**6, 1000),
        (TopK(10, share=0.001), 5000, 10),
        (TopK(10, share=0.001), 50_000, 50),
        (TopK(10, crowd_threshold=969.5), 5000, 30),
        (TopK(10, crowd_threshold=0), 5000, 10 * CROWD_FACTOR),
    ],
)
def test_it_grows_with_area_and_crowding_but_only_so_far(top_k, scanned, kept):
    decisions = np.random.default_rng(0).permutation(1000).astype(float)
    assert (decisions > top_k.cutoff(decisions, scanned)).sum() == kept
