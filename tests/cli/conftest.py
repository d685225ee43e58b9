import json
from typing import NamedTuple

import numpy as np
import pytest
from msgspec.structs import replace

import detector
from detector.cli.app import app
from tests import scenes


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Runs a command in this process and in `tmp_path`, and checks its exit status."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        capsys.readouterr()
        with pytest.raises(SystemExit) as ending:
            app(list(map(str, arguments)), prog_name="detector")
        outcome = Outcome(ending.value.code, *capsys.readouterr())
        assert outcome.status == status, outcome.err
        return outcome

    return run


@pytest.fixture(scope="session")
def crop_model_file(crop_model, tmp_path_factory):
    crop_model.save(path := tmp_path_factory.mktemp("model") / "crops.npz")
    return path


@pytest.fixture(scope="session")
def box_model_file(box_model, tmp_path_factory):
    box_model.save(path := tmp_path_factory.mktemp("model") / "boxes.npz")
    return path


@pytest.fixture
def relabelled(box_model, tmp_path):
    """Saves the model with other names for its target and its flag."""

    def save(target, flag):
        renamed = box_model.model.renamed({"target": target, "flag": flag})
        renamed = replace(renamed, category_ids={})
        detector.Detector(renamed).save(tmp_path / "relabelled.npz")
        return tmp_path / "relabelled.npz"

    return save


@pytest.fixture
def picture():
    """RGB pixels with a target and a flag."""
    return scenes.scene(np.random.default_rng(11), ("target", "flag"))[0]
