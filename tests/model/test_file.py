import io
import json
import zipfile
from functools import reduce
from operator import getitem

import numpy as np
import pytest

import detector
from detector.errors import ModelError
from detector.model import archive
from tests import scenes


@pytest.fixture
def saved(box_model, tmp_path):
    path = tmp_path / "model.npz"
    box_model.save(path)
    return path


@pytest.fixture
def kernel_saved(crop_model, tmp_path):
    path = tmp_path / "model.npz"
    crop_model.save(path)
    return path


def rewrite(path, change):
    """`change` edits the decoded header and the arrays, in place."""
    with np.load(path) as stored:
        arrays = dict(stored)
    header = json.loads(arrays["header"].tobytes())
    change(header, arrays)
    np.savez(path, **arrays | {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)})


def test_a_reloaded_model_finds_the_same_and_saves_the_same(box_model, saved, tmp_path):
    image, _ = scenes.scene(np.random.default_rng(9), ("target", "flag"))
    loaded = detector.load(saved)
    scenes.assert_same(loaded.detect(image, 0), box_model.detect(image, 0))
    loaded.save(tmp_path / "again.npz")
    assert (tmp_path / "again.npz").read_bytes() == saved.read_bytes()
    assert loaded.model.settings == box_model.model.settings


def first(header):
    return header["model"]["templates"][0]


def generator(**changes):
    return lambda header, arrays: first(header)["generator"].update(changes)


def window(**changes):
    return lambda header, arrays: first(header)["generator"]["window"].update(changes)


def array(place, change):
    """`place` leads from the first template to the name of an array."""

    def edit(header, arrays):
        name = reduce(getitem, place.split("."), first(header))
        arrays[name] = change(arrays[name])

    return edit


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda header, _: header.update(version=4, novelty=1), "version 4, newer"),
        (lambda header, _: header.update(format="other"), "not a detector model"),
        (lambda header, _: header["model"].update(templates=[]), "templates"),
        (lambda header, _: header["model"].update(thresholds={"cat": 0.5}), "other labels"),
        (lambda _, arrays: arrays.pop("0"), "0 is missing"),
        (window(rows=3), "LinearStage.weights is int8"),
        (window(cell=5), "cell"),
        (window(features=["deep", "hog"]), "whether it has a network"),
        (generator(type="dense"), "unknown field"),
        (generator(min_size=0), "min_size"),
        (generator(low_threshold=9), "out of range"),
        (generator(top_k={"windows": -1}), "windows"),
        (array("classifier.vectors", lambda a: a | 128), "out of range"),
        (array("classifier.vectors", lambda a: a[1:]), "coefficients is float64"),
        (array("classifier.transform.mean", lambda a: a | 128), "out of range"),
        (array("classifier.transform.axes", lambda a: a[:, 1:]), "axes is int8"),
        (array("classifier.coefficients", lambda a: a * np.nan), "not finite"),
        (array("classifier.coefficients", lambda a: a.astype(object)), "is object"),
    ],
)
def test_an_inconsistent_model_is_refused_by_name(kernel_saved, change, message):
    rewrite(kernel_saved, change)
    with pytest.raises(ModelError, match=rf"model\.npz.*{message}"):
        detector.load(kernel_saved)


def test_a_negative_sharpness_is_refused(saved):
    rewrite(saved, lambda header, _: header["model"]["domain"].update(least_detail=[1, -0.5, 1]))
    with pytest.raises(ModelError, match="detail are out of range"):
        detector.load(saved)


def test_every_truncation_is_refused(saved):
    content = saved.read_bytes()
    for length in np.linspace(0, len(content) - 1, 20).astype(int):
        saved.write_bytes(content[:length])
        with pytest.raises(ModelError, match="damaged"):
            detector.load(saved)


def test_a_flipped_bit_in_the_vectors_is_refused(kernel_saved):
    content = bytearray(kernel_saved.read_bytes())
    content[len(content) // 2] ^= 1
    kernel_saved.write_bytes(content)
    with pytest.raises(ModelError, match="damaged"):
        detector.load(kernel_saved)


def test_foreign_and_missing_files_are_named(tmp_path):
    np.savez(tmp_path / "other.npz", a=np.zeros(3))
    with pytest.raises(ModelError, match=r"other\.npz is not a detector model"):
        detector.load(tmp_path / "other.npz")
    with pytest.raises(ModelError, match=r"gone\.npz: No such file"):
        detector.load(tmp_path / "gone.npz")


def test_an_array_that_claims_terabytes_is_not_allocated(tmp_path):
    claim = io.BytesIO()
    description = {"descr": "|u1", "fortran_order": False, "shape": (10**13,)}
    np.lib.format.write_array_header_1_0(claim, description)
    with zipfile.ZipFile(tmp_path / "model.npz", "w") as files:
        files.writestr("header.npy", claim.getvalue())
    with pytest.raises(ModelError, match="not as long as it says"):
        detector.load(tmp_path / "model.npz")


def test_a_model_past_the_size_limit_is_refused(saved, monkeypatch):
    monkeypatch.setattr(archive, "MAX_BYTES", 1000)
    with pytest.raises(ModelError, match="more than the limit"):
        detector.load(saved)
