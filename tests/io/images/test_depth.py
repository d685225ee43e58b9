import tracemalloc

import cv2
import numpy as np
import pytest

from detector.io.images.files import read_image
from tests.files import noise

SCENE = noise(64, 96) // 16
SCENE[8:32, 8:40], SCENE[24:56, 56:88], SCENE[60:, :4] = 255, 128, 0


@pytest.mark.parametrize(
    ("dtype", "low", "step"),
    [
        (np.uint16, 29_000, 2),
        (np.uint16, 7_000, 1),
        (np.int32, 1_000_000, 3),
        (np.int16, -3_000, 1),
        (np.float32, 290, 0.05),
        (np.float32, 21, 0.05),
        (np.float64, 0.5, 1e-4),
    ],
)
def test_a_narrow_band_is_stretched(dtype, low, step):
    band = (SCENE.astype(float) * step + low).astype(dtype)
    assert np.array_equal(read_image(band, False), SCENE)
    assert np.array_equal(read_image(np.dstack([band] * 3), True), np.dstack([SCENE] * 3))


@pytest.mark.parametrize(("low", "step"), [(0, 1), (0, 4), (0, 16), (29_000, 2)])
@pytest.mark.parametrize(
    ("place", "value"),
    [(np.s_[0, 0], 60_000), (np.s_[:, 50], 50_000), (np.s_[40:44, 5:9], 65_535), (np.s_[9, 9], 0)],
    ids=["hot pixel", "hot column", "saturated patch", "dead pixel"],
)
def test_faulty_pixels_change_no_others(low, step, place, value):
    deep, expected = SCENE * np.uint16(step) + low, SCENE.copy()
    deep[place], expected[place] = value, min(value, 255)
    assert np.array_equal(read_image(deep, False), expected)


def test_a_small_bright_object_is_no_hot_pixel():
    deep = noise(400, 400).astype(np.uint16) // 8 + 29_000
    deep[100:103, 100:103] = 29_600
    pixels = read_image(deep, False)
    assert pixels[101, 101] == 255 and pixels[200:].max() < 20


def test_missing_values_do_not_widen_the_band():
    band = SCENE * np.float32(0.05) + 290
    band[40:, :30] = np.nan
    band[0, :4] = band[1, :4] = 290
    assert np.array_equal(read_image(band, False)[2:40], SCENE[2:40])


def test_dim_bytes_stay_as_they_are():
    dim = SCENE // 32
    for given in (dim, dim.astype(np.int64)):
        assert np.array_equal(read_image(given, False), dim)


def test_a_given_range_is_kept_whatever_the_image_holds():
    deep = np.array([[0, 1000, 1200, 2020, 9000]], np.uint16)
    assert read_image(deep, False, (1000, 2020)).tolist() == [[0, 0, 50, 255, 255]]
    assert read_image(SCENE, False, (1000, 2020)) is SCENE


def test_masked_values_set_no_range():
    deep = SCENE.astype(np.int16)
    deep[:, 90:] = -9999
    assert np.array_equal(read_image(np.ma.masked_equal(deep, -9999), False), deep.clip(0))


@pytest.mark.parametrize("seed", range(5))
def test_tiles_do_not_change_the_result(monkeypatch, seed):
    deep = np.random.default_rng(seed).pareto(3, (9, 1100)).astype(np.float32) + 300
    whole = read_image(deep, False)
    monkeypatch.setattr("detector.io.images.depth._TILE_PIXELS", 2048)
    assert np.array_equal(read_image(deep, False), whole)


def peak_memory(path):
    read_image(path, True)  # imports
    tracemalloc.start()
    try:
        read_image(path, True)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("channels", [1, 3, 4])
@pytest.mark.parametrize(("suffix", "dtype"), [("tif", "u2"), ("tif", "f4"), ("png", "u2")])
def test_depth_costs_at_most_twice_the_pixels_memory(tmp_path, suffix, dtype, channels):
    shallow = np.tile(noise(50, 50, channels), (16, 20, 1))
    deep = shallow.astype(dtype) * 16
    cv2.imwrite(str(tmp_path / f"shallow.{suffix}"), shallow)
    plain = [cv2.IMWRITE_TIFF_COMPRESSION, 1] * (dtype == "f4")  # OpenCV 4 would choose LogLuv
    cv2.imwrite(str(tmp_path / f"deep.{suffix}"), deep, plain)
    extra = peak_memory(tmp_path / f"deep.{suffix}") - peak_memory(tmp_path / f"shallow.{suffix}")
    assert extra <= 2 * deep.nbytes
