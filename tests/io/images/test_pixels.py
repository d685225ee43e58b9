import cv2
import numpy as np
import pytest

from detector.errors import ImageError
from detector.io.images.files import read_image
from tests.files import noise

RGB = noise(12, 16, 3)


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


FORMS = {
    "non-contiguous": lambda a: np.repeat(a, 2, axis=1)[:, ::2],
    "column-major": np.asfortranarray,
    "read-only": read_only,
    "0 to 1": lambda a: a / 255,
    "half floats": lambda a: (a / 255).astype(np.float16),
    "0 to 255": lambda a: a.astype(np.float32),
    "-1 to 1": lambda a: a / 127.5 - 1,
    "int64": lambda a: a.astype(np.int64),
    "16 bits": lambda a: a.astype(np.uint16) * 257,
    "16 bits, shifted": lambda a: a.astype(np.uint16) << 8,
    "12 bits": lambda a: np.rint(a / 255 * 4095).astype(np.uint16),
    "10 bits": lambda a: a.astype(np.uint16) << 2,
    "big-endian": lambda a: (a.astype(np.uint16) * 257).astype(">u2"),
    "RGBA": lambda a: np.dstack([a, noise(12, 16, seed=1)]),
    "float RGBA with alpha 255": lambda a: np.dstack([a / 255, np.full((12, 16), 255.0)]),
}


@pytest.mark.parametrize("form", FORMS)
def test_arrays_give_the_clean_pixels(form):
    given = FORMS[form](RGB)
    before = given.copy()
    pixels = read_image(given, colour=True)
    assert np.array_equal(pixels, RGB)
    assert pixels.dtype == np.uint8 and pixels.flags.c_contiguous and pixels.flags.writeable
    assert np.array_equal(read_image(given, False), cv2.cvtColor(RGB, cv2.COLOR_RGB2GRAY))
    assert np.array_equal(given, before)


def test_clean_arrays_are_not_copied():
    grey = noise(4, 5)
    assert read_image(RGB, colour=True) is RGB
    assert read_image(grey, colour=True) is grey
    assert read_image(grey, colour=False) is grey


@pytest.mark.parametrize("channels", [1, 2])
def test_grey_with_a_channel_axis(channels):
    assert np.array_equal(read_image(RGB[..., :channels], colour=True), RGB[..., 0])


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ([[0.0]], [[0]]),
        ([[True, False]], [[255, 0]]),
        ([[np.nan, np.inf, 1.0]], [[0, 0, 255]]),
        ([[-0.02, 0.2, 1.03]], [[0, 51, 255]]),
        ([[-3, -3]], [[0, 0]]),
    ],
)
def test_unusual_values(given, expected):
    assert read_image(np.array(given), colour=False).tolist() == expected


@pytest.mark.parametrize(
    "array", [np.zeros((0, 4)), np.zeros(5), np.zeros((3, 8, 8)), np.array([["a"]]), [[1]], None]
)
def test_what_is_no_image_is_refused(array):
    with pytest.raises(ImageError, match="Cannot use"):
        read_image(array, colour=True)
