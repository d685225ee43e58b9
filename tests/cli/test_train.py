import shutil
from pathlib import Path

import pytest

import detector
from tests import scenes
from tests.cli.helpers import contents

RELEASED_MODEL = Path(__file__).parents[1] / "model/released/version-1.npz"


@pytest.fixture
def folders(crop_folders):
    return "--pos", crop_folders / "train/pos", "--neg", crop_folders / "train/neg"


def test_the_command_trains_what_the_library_does_at_any_jobs(run, folders, crop_model_file):
    _, out, err = run("train", *folders, "--jobs", 1, "-o", "new/model.npz")
    assert Path("new/model.npz").read_bytes() == crop_model_file.read_bytes()
    assert "held-out" in out and "object" in out
    assert "Saved" in err and "\x1b" not in err and "\r" not in err


def test_flags_override_the_settings_file(run, box_files):
    Path("my.toml").write_bytes(b'\xef\xbb\xbfclassifier = "poly"\r\nrounds = 1\r\nseed = 3\r\n')
    flags = ("--classifier", "linear", "--features", "hog", "--no-mirror", "--threshold", 0.6)
    data = ("--boxes", box_files[0], "--label", "flag")
    assert run("train", *data, "--config", "my.toml", *flags, "-q", "-o", "model.npz").err == ""
    model = detector.load("model.npz")
    settings = model.model.settings
    assert (model.labels, model.threshold) == (("flag",), 0.6)
    assert (settings.classifier, settings.features, settings.mirror) == ("linear", ("hog",), False)
    assert (settings.rounds, settings.seed) == (1, 3)


@pytest.mark.parametrize("output", ["notes.txt/model.npz", "folder", "notes.txt", "set.json"])
def test_an_unusable_output_is_reported_before_training(run, monkeypatch, output):
    monkeypatch.setattr("detector.training.train", lambda **_: pytest.fail("it trained"))
    Path("folder").mkdir()
    for name in ("notes.txt", "set.json"):
        Path(name).write_text("precious")
    assert output in run("train", "--boxes", "set.json", "-o", output, status=1).err
    assert contents(".") == {"notes.txt": b"precious", "set.json": b"precious"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--pos", "lost"], "lost"),
        (["--neg", "empty"], "empty"),
        (["--classifier", "forest"], "forest"),
        (["--margin", "20,20"], "margin"),
        (["--config", "typo.toml"], "Did you mean 'rounds'"),
    ],
)
def test_bad_input_is_named_and_leaves_the_earlier_model(run, folders, arguments, message):
    Path("empty").mkdir()
    Path("typo.toml").write_text("round = 1")
    earlier = Path(shutil.copy(RELEASED_MODEL, "model.npz")).read_bytes()
    assert message in run("train", *folders, *arguments, "-o", "model.npz", status=1).err
    assert Path("model.npz").read_bytes() == earlier


def test_an_image_in_both_folders_draws_a_warning(run, crop_folders):
    shutil.copytree(crop_folders / "train", "set")
    shutil.copy("set/pos/0.png", "set/neg/copy.png")
    err = run("train", "--pos", "set/pos", "--neg", "set/neg", "-q", "-o", "model.npz").err
    assert "1 image in both the positive and the negative set" in err and "copy.png" in err


def test_the_held_out_figures_say_what_they_rest_on(run, tmp_path):
    boxes = scenes.write_coco(tmp_path / "set", scenes.targets(48))
    printed = " ".join(
        run("train", "--boxes", boxes, "--effort", "Quick", "-o", "m.npz").out.split()
    )
    assert "only part was held out: 24 of 48 target" in printed
    assert "these figures are rough: target (24)" in printed
    assert "also chose its settings" in printed
    assert "0.86–1.00" in printed


def test_from_adds_a_label_and_every_source_counts(run, crop_model_file, box_files):
    sources = "--boxes", box_files[0], "--boxes", box_files[1]
    options = "--label", "flag", "--effort", "quick", "--partial", "-o", "new.npz"
    assert "24 boxes" in run("train", *sources, "--from", crop_model_file, *options).err
    assert run("inspect", "new.npz", "--json").json["labels"] == ["object", "flag"]
