import numpy as np
import pytest

from detector.errors import ImageError
from detector.features.deep import DEPTH, InputSize, PooledMap


def test_a_mean_weighs_each_cell_by_its_share_of_the_box():
    random = np.random.default_rng(0)
    cells = random.normal(0, 30, (7, 9, DEPTH)).astype(np.float32)
    middles, extents = random.uniform(-2, 11, (200, 2)), random.uniform(0.2, 6, (200, 2))
    found = PooledMap(cells, (90, 70)).means(middles, extents)
    for middle, extent, ours in zip(middles, extents.clip(1), found, strict=True):
        across, down = (
            np.diff(np.arange(n + 1).clip(at - side / 2, at + side / 2)) / side
            for n, at, side in zip((9, 7), middle, extent, strict=True)
        )
        mean = np.einsum("y,x,yxc->c", down, across, cells)
        assert ours == pytest.approx((64 + mean).clip(0, 127), abs=0.501)


def test_a_relative_size_follows_the_image_and_a_fixed_one_has_a_limit():
    assert InputSize(1 / 20, True).shape((400, 100)) == InputSize(1 / 20, True).shape((4000, 1000))
    assert InputSize(10).shape((400, 100)) == (40, 10)
    with pytest.raises(ImageError, match="Cut it up"):
        InputSize(10).shape((10_000, 10_000))
