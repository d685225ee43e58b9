import numpy as np
import pytest

from detector.features.pixels import NOISE, SPREAD, cut_patches


def cut(grey, corners):
    out = np.zeros((len(corners), 64), np.uint8)
    cut_patches(grey, np.array(corners), 6, 8, out, 4)
    return out[:, 4:52].reshape(-1, 6, 8)


def test_each_patch_is_standardised_alone():
    grey = np.random.default_rng(0).integers(0, 256, (20, 20), np.uint8)
    corners = [(0, 0), (3, 7), (14, 12)]
    for patch, (top, left) in zip(cut(grey, corners), corners, strict=True):
        raw = grey[top : top + 6, left : left + 8].astype(float)
        expected = 64 + SPREAD * (raw - raw.mean()) / np.hypot(raw.std(), NOISE)
        assert patch == pytest.approx(expected.clip(0, 127), abs=0.51)


def test_a_flat_patch_is_mid_grey():
    assert (cut(np.full((6, 8), 200, np.uint8), [(0, 0)]) == 64).all()
