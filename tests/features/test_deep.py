import numpy as np
import pytest

from detector.errors import ImageError
from detector.features.deep import InputSize
from detector.features.pooling import DEPTH, PooledMap
from detector.features.pyramid import Places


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


def test_a_rotated_patch_has_the_same_cells_in_another_order():
    cells = np.random.default_rng(0).normal(0, 30, (8, 8, DEPTH)).astype(np.float32)
    axes = np.array([[[10.0, 0], [0, 20]], [[0, -10], [20, 0]]])
    upright, rotated = PooledMap(cells, (80, 80)).patches(Places(np.full((2, 2), 40), axes, (4, 4)))
    assert np.array_equal(np.rot90(upright), rotated)


def test_a_relative_size_follows_the_image_and_a_fixed_one_has_a_limit():
    assert InputSize(1 / 20, True).shape((400, 100)) == InputSize(1 / 20, True).shape((4000, 1000))
    assert InputSize(10).shape((400, 100)) == (40, 10)
    assert InputSize(10, multiple=4).shape((410, 30)) == (40, 8)
    with pytest.raises(ImageError, match="Cut it up"):
        InputSize(10).shape((20_000, 10_000))
