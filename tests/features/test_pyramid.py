import numpy as np
import pytest

from detector.features.pyramid import Octaves, ladder


@pytest.mark.parametrize("per_octave", [1, 4, 12])
def test_the_ladder_rises_and_doubles_each_octave(per_octave):
    strides = np.array([ladder(step, per_octave) for step in range(-24, 25)])
    assert (np.diff(strides) > 0).all()
    assert np.array_equal(strides[per_octave:], 2 * strides[:-per_octave])
    assert strides == pytest.approx(2 ** (np.arange(-24, 25) / per_octave), rel=0.02)


@pytest.mark.parametrize("step", range(-8, 9))
def test_a_band_has_the_pixels_of_the_whole_level(step):
    random = np.random.default_rng(step + 8)
    image, stride = Octaves(random.integers(0, 256, (701, 83), np.uint8)), ladder(step, 4)
    height, width = int(701 / stride) + 10, int(83 / stride) + 10
    whole = image.grid(stride, -5, -5, height, width)
    for top in random.integers(0, height - 40, 10).tolist():
        assert np.array_equal(image.grid(stride, top - 5, -5, 40, width), whole[top : top + 40])


@pytest.mark.parametrize("step", [-5, 0, 3, 6])
def test_a_level_pixel_lies_where_the_stride_says(step):
    ramp, stride = np.tile(np.arange(250, dtype=np.uint8), (60, 1)), ladder(step, 4)
    row = Octaves(ramp).grid(stride, 2, 4, 1, 60)[0]
    assert row == pytest.approx((np.arange(4, 64) + 0.5) * stride - 0.5, abs=1.01)
