import numpy as np
import pytest

from detector.errors import ModelError
from detector.networks import backbone, cache
from detector.networks.backbone import open_backbone
from tests.networks.helpers import write_network

PIXELS = np.random.default_rng(0).integers(0, 256, (8 * 37, 8 * 9, 3), np.uint8)


@pytest.mark.parametrize("size", [("height", "width"), (96, 128)])
def test_tiles_join_without_a_seam(tiny_backbone, tmp_path, monkeypatch, size):
    whole = open_backbone(tiny_backbone).run(PIXELS)
    monkeypatch.setattr(backbone, "_LARGEST_TILE", 64)
    tiled = open_backbone(write_network(tmp_path / "a.onnx", size=size)).run(PIXELS)
    assert whole.shape == tiled.shape == (37, 9, 48)
    assert np.abs(tiled.astype(int) - whole).max() <= 1 < whole.std()


@pytest.mark.parametrize(
    ("content", "cause"), [(None, "no backbone"), (b"\x08", "whole ONNX file")]
)
def test_a_bad_file_is_named(tmp_path, content, cause):
    if content:
        (tmp_path / "a.onnx").write_bytes(content)
    with pytest.raises(ModelError, match=cause):
        open_backbone(str(tmp_path / "a.onnx"))


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setattr(backbone, "_NEEDED", ("not_installed",))
    with pytest.raises(ModelError, match=r"\[deep\]"):
        open_backbone("other.onnx")


def test_the_cache_is_used_mended_and_bounded(tiny_backbone, tmp_path, monkeypatch):
    monkeypatch.setenv("DETECTOR_CACHE_DIR", str(tmp_path))
    network = open_backbone(tiny_backbone)
    expected = cache.cached_run(network, PIXELS)
    [path] = tmp_path.rglob("*.npy")
    np.save(path, -expected)
    assert np.array_equal(cache.cached_run(network, PIXELS), -expected)
    path.write_bytes(path.read_bytes()[:200])
    assert np.array_equal(cache.cached_run(network, PIXELS), expected)
    monkeypatch.setattr(cache, "MAX_BYTES", 3 * path.stat().st_size)
    monkeypatch.setattr(cache, "_WRITES_TO_A_TRIM", 1)
    for change in range(1, 6):
        cache.cached_run(network, PIXELS ^ change)
    assert len(list(tmp_path.rglob("*.npy"))) == 3
