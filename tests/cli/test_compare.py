import pytest
from PIL import Image

from detector.config import CLASSIFIERS
from detector.reporting.comparison import ClassifierResult


@pytest.fixture
def folders(crop_folders):
    return "--pos", crop_folders / "train/pos", "--neg", crop_folders / "train/neg"


def test_every_classifier_gets_a_row_and_a_curve(run, folders):
    rows = run("compare", *folders, "--json").json
    assert tuple(row["classifier"] for row in rows) == CLASSIFIERS
    for row in rows:
        assert row["note"] is None and row["auc"] > 0.98, row
    kernels = [row["classifier"] for row in rows if row["support_vectors"]]
    assert kernels == ["gaussian", "poly", "sigmoid"]
    assert Image.open("compare.png").format == "PNG"


def test_a_classifier_that_failed_is_explained_in_the_table(run, folders, monkeypatch):
    rows = [
        ClassifierResult("gaussian", 0.5, 0.001, 0.75, 40, 1.5),
        ClassifierResult("lp", note="Not separable."),
    ]
    monkeypatch.setattr("detector.reporting.comparison.compare", lambda **_: rows)
    _, fitted, failed = run("compare", *folders).out.splitlines()
    assert fitted.split() == ["gaussian", "50.0%", "0.001", "0.75000", "40", "1.50"]
    assert failed.split() == ["lp", *"–" * 5, "Not", "separable."]


def test_the_plot_never_replaces_an_input(run, folders):
    assert "also an input" in run("compare", *folders, "--plot", folders[1] / "0.png", status=1).err
