import numpy as np
import pytest

from tests import scenes


@pytest.fixture(autouse=True)
def _in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def tray():
    """RGB pixels with a target and a flag."""
    return scenes.scene(np.random.default_rng(11), ("target", "flag"))[0]
