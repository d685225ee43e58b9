import os
import subprocess
import sys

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


def test_external_data_counts_in_the_checksum(tiny_backbone, tmp_path):
    networks = []
    for seed in (0, 1):
        (folder := tmp_path / str(seed)).mkdir()
        external = {"save_as_external_data": True, "location": "a.data", "size_threshold": 0}
        networks.append(open_backbone(write_network(folder / "a.onnx", seed, **external)))
    assert (tmp_path / "0/a.onnx").read_bytes() == (tmp_path / "1/a.onnx").read_bytes()
    assert np.array_equal(networks[0].run(PIXELS), open_backbone(tiny_backbone).run(PIXELS))
    assert networks[0].checksum != networks[1].checksum


def test_a_replaced_file_is_read_again_and_a_model_in_use_keeps_its_own(tmp_path):
    name = write_network(tmp_path / "a.onnx")
    old = open_backbone(name, open_backbone(name).checksum)
    os.utime(write_network(name, seed=1), (1, 1))
    assert not np.array_equal(open_backbone(name).run(PIXELS), old.run(PIXELS))
    assert open_backbone(name, old.checksum) is old


def test_telemetry_is_off_before_the_libraries_load():
    program = """
import os, sys
def spy(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        print(os.environ.get("ORT_DISABLE_TELEMETRY"))
        sys.stdout.flush()
        os._exit(0)
sys.addaudithook(spy)
import detector.networks, huggingface_hub.constants as hub
print(hub.HF_HUB_DISABLE_TELEMETRY)
import detector.networks.sessions
"""
    clean = {name: value for name, value in os.environ.items() if "TELEMETRY" not in name}
    told = subprocess.check_output([sys.executable, "-c", program], env=clean, text=True)
    assert told.split() == ["True", "1"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions")
def test_the_cache_is_private_and_that_of_another_user_is_left_alone(
    tiny_backbone, tmp_path, monkeypatch
):
    monkeypatch.setenv("DETECTOR_CACHE_DIR", str(tmp_path))
    (maps := tmp_path / "maps").mkdir(0o755)
    network = open_backbone(tiny_backbone)
    expected = cache.cached_run(network, PIXELS)
    assert maps.stat().st_mode & 0o777 == 0o700
    [path] = maps.iterdir()
    np.save(path, -expected)
    monkeypatch.setattr(os, "geteuid", lambda: maps.stat().st_uid + 1)
    assert np.array_equal(cache.cached_run(network, PIXELS), expected)
    cache.cached_run(network, ~PIXELS)
    assert list(maps.iterdir()) == [path]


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
