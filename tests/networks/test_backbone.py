import hashlib
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace

from detector.errors import ModelError
from detector.networks import cache
from detector.networks.backbone import NamedBackbone, quantise_cells
from detector.networks.building import build_backbone
from tests.networks.helpers import write_network

PIXELS = np.random.default_rng(0).integers(0, 256, (8 * 37, 8 * 9, 3), np.uint8)


@pytest.mark.parametrize("size", [("height", "width"), (96, 128)])
def test_tiles_join_without_a_seam(tiny_backbone, tmp_path, size):
    [whole] = build_backbone(tiny_backbone).run(PIXELS)
    backbone = build_backbone(write_network(tmp_path / "a.onnx", size=size))
    [tiled] = (backbone if backbone.is_fixed else replace(backbone, tile=(64, 64))).run(PIXELS)
    assert whole.shape == tiled.shape == (37, 9, 48)
    assert np.abs(tiled.astype(int) - whole).max() <= 1 < whole.std()


def test_each_cell_is_scaled_to_one_size():
    cells = np.random.default_rng(0).normal(0, 1, (9, 4, 5)) * np.arange(5)
    cells[0, 0, 1] = np.nan
    lengths = np.sqrt(np.mean(cells**2, axis=0)).clip(1e-12)
    expected = np.nan_to_num(20 * cells / lengths).transpose(1, 2, 0)
    assert quantise_cells(cells) == pytest.approx(expected, abs=0.501)


@pytest.mark.parametrize(
    ("content", "cause"), [(None, "no backbone"), (b"\x08", "whole ONNX file")]
)
def test_a_bad_file_is_named(tmp_path, content, cause):
    if content:
        (tmp_path / "a.onnx").write_bytes(content)
    with pytest.raises(ModelError, match=cause):
        build_backbone(str(tmp_path / "a.onnx"))


def test_external_data_counts_in_the_checksum(tiny_backbone, tmp_path):
    networks = []
    for seed in (0, 1):
        (folder := tmp_path / str(seed)).mkdir()
        external = {"save_as_external_data": True, "location": "a.data", "size_threshold": 0}
        networks.append(build_backbone(write_network(folder / "a.onnx", seed, **external)))
    assert (tmp_path / "0/a.onnx").read_bytes() == (tmp_path / "1/a.onnx").read_bytes()
    assert np.array_equal(networks[0].run(PIXELS), build_backbone(tiny_backbone).run(PIXELS))
    assert networks[0].checksum != networks[1].checksum


def test_a_replaced_file_is_read_again_and_a_model_of_format_2_keeps_its_own(tmp_path):
    name = write_network(tmp_path / "a.onnx")
    named = NamedBackbone(name, hashlib.sha256(Path(name).read_bytes()).hexdigest())
    old = named.open()
    os.utime(write_network(name, seed=1), (1, 1))
    assert not np.array_equal(build_backbone(name).run(PIXELS), old.run(PIXELS))
    assert named.open() is old


def test_a_model_of_format_2_refuses_other_weights_and_finds_moved_ones(tmp_path, monkeypatch):
    moved = write_network(tmp_path / "moved.onnx")
    named = NamedBackbone("gone.onnx", hashlib.sha256(Path(moved).read_bytes()).hexdigest())
    with pytest.raises(ModelError, match=r"no backbone gone.onnx.*DETECTOR_BACKBONE"):
        named.open()
    monkeypatch.setenv("DETECTOR_BACKBONE", write_network(tmp_path / "other.onnx", seed=1))
    with pytest.raises(ModelError, match="other weights"):
        named.open()
    monkeypatch.setenv("DETECTOR_BACKBONE", moved)
    assert named.open().stride == 8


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


def plant(path, cells):
    with path.open("wb") as stream:
        np.save(stream, 1)
        np.save(stream, cells)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions")
def test_the_cache_is_private_and_that_of_another_user_is_left_alone(
    tiny_backbone, tmp_path, monkeypatch
):
    monkeypatch.setenv("DETECTOR_CACHE_DIR", str(tmp_path))
    (maps := tmp_path / "maps").mkdir(0o755)
    network = build_backbone(tiny_backbone)
    expected = cache.cached_run(network, PIXELS)
    assert maps.stat().st_mode & 0o777 == 0o700
    [path] = maps.iterdir()
    plant(path, -expected[0])
    monkeypatch.setattr(os, "geteuid", lambda: maps.stat().st_uid + 1)
    assert np.array_equal(cache.cached_run(network, PIXELS), expected)
    cache.cached_run(network, ~PIXELS)
    assert list(maps.iterdir()) == [path]


def test_the_cache_is_used_mended_and_bounded(tiny_backbone, tmp_path, monkeypatch):
    monkeypatch.setenv("DETECTOR_CACHE_DIR", str(tmp_path))
    network = build_backbone(tiny_backbone)
    expected = cache.cached_run(network, PIXELS)
    [path] = tmp_path.rglob("*.maps")
    plant(path, -expected[0])
    assert np.array_equal(cache.cached_run(network, PIXELS), [-expected[0]])
    path.write_bytes(path.read_bytes()[:200])
    assert np.array_equal(cache.cached_run(network, PIXELS), expected)
    monkeypatch.setattr(cache, "MAX_BYTES", 3 * path.stat().st_size)
    monkeypatch.setattr(cache, "_WRITES_TO_A_TRIM", 1)
    for change in range(1, 6):
        cache.cached_run(network, PIXELS ^ change)
    assert len(list(tmp_path.rglob("*.maps"))) == 3
