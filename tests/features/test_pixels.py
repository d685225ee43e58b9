import numpy as np
import pytest

from detector.features.level import make_level
from detector.features.pixels import NOISE, SPREAD
from detector.features.pyramid import Pyramid
from detector.features.window import Window

WINDOW = Window(("pixels",), 2, 4, 3, 4, 3)


def cut(pyramid, corners):
    level = make_level(pyramid, WINDOW.extractors, 2, 2.0, range(10), range(10))
    cells = WINDOW.cut(level, np.array(corners) // 2)[:, :48].reshape(-1, 3, 4, 2, 2)
    return cells.swapaxes(2, 3).reshape(-1, 6, 8)


def test_each_patch_is_standardised_alone():
    pyramid = Pyramid(np.random.default_rng(0).integers(0, 256, (20, 20), np.uint8))
    grey = pyramid.grey.grid(1.0, 0, 0, 20, 20)
    corners = [(0, 0), (4, 6), (14, 12)]
    for patch, (top, left) in zip(cut(pyramid, corners), corners, strict=True):
        raw = grey[top : top + 6, left : left + 8].astype(float)
        expected = 64 + SPREAD * (raw - raw.mean()) / np.hypot(raw.std(), NOISE)
        assert patch == pytest.approx(expected.clip(0, 127), abs=0.51)


def test_a_flat_patch_is_mid_grey():
    assert (cut(Pyramid(np.full((20, 20), 200, np.uint8)), [(0, 0)]) == 64).all()
