import numpy as np

from detector.features.colour import EXTRACTOR
from detector.features.level import make_level
from detector.features.pyramid import Pyramid
from detector.io.images.pixels import is_grey


def lab_bytes(means):
    """With a cell for each pixel."""
    level = make_level(Pyramid(means), [EXTRACTOR], 2, 1.0, *map(range, means.shape[:2]))
    return level.maps[EXTRACTOR.map][..., EXTRACTOR.channels]


def test_grey_has_no_hue_however_it_is_stored():
    grey = np.arange(256, dtype=np.uint8).reshape(16, 16)
    rgb = np.dstack([grey] * 3)
    assert np.array_equal(lab_bytes(grey), lab_bytes(rgb))
    assert (lab_bytes(grey)[..., 1:] == 64).all()
    assert is_grey(grey)
    assert is_grey(rgb)


def test_hues_stay_apart_and_within_seven_bits():
    primaries = np.eye(3, dtype=np.uint8)[None] * 255
    red, green, blue = lab_bytes(primaries)[0]
    assert red[1] > 64 > green[1]
    assert blue[2] < 64 < red[2]
    assert lab_bytes(primaries).max() <= 127
    assert not is_grey(primaries)
