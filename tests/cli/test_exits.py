"""When things go wrong, the status shows it and nothing is lost."""

import errno
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from detector.detection.search import Search
from tests.cli.helpers import PROGRAM, by_image, contents, save
from tests.files import cut_off


@pytest.fixture
def batch(run, picture):
    for name in ("1.png", "2.jpg", "4.png"):
        save(picture, f"in/{name}")
    cut_off(Path("in/2.jpg"))
    Path("in/3.png").write_text("not an image")
    return "in"


def test_damaged_images_are_named_and_the_rest_is_written(run, box_model_file, batch):
    outputs = ("--format", "json", "--draw", "marked", "--save-voc", "voc", "--quiet")
    outcome = run("detect", box_model_file, batch, *outputs, status=3)
    assert [Path(name).name for name in by_image(outcome.json)] == ["1.png", "4.png"]
    assert "2.jpg" in outcome.err and "3.png" in outcome.err and "2 of 4" in outcome.err
    assert set(contents("marked")) == {"1.png", "4.png"}
    assert set(contents("voc")) == {"1.xml", "4.xml"}


def test_strict_stops_at_the_first_and_leaves_whole_json(run, box_model_file, batch):
    outcome = run("detect", box_model_file, batch, "--strict", "--format", "json", status=1)
    assert [Path(name).name for name in by_image(outcome.json)] == ["1.png"]
    assert outcome.err.startswith("Error: ") and "2.jpg" in outcome.err


def test_a_batch_without_a_readable_image_fails(run, box_model_file, batch):
    assert "3.png" in run("detect", box_model_file, "in/3.png", status=1).err


def test_training_and_evaluation_count_what_they_skip(run, crop_folders):
    shutil.copytree(crop_folders / "train/pos", "pos")
    cut_off(Path("pos/3.png"))
    data = ("--pos", "pos", "--neg", crop_folders / "train/neg")
    assert "3.png" in run("train", *data, "--strict", "-o", "model.npz", status=1).err
    assert not Path("model.npz").exists()
    assert "Skipped 1 image of 24" in run("train", *data, "-o", "model.npz").err
    assert "3.png" in run("evaluate", "model.npz", *data, "--strict", status=1).err
    assert "Images skipped: 1." in run("evaluate", "model.npz", *data).out


@pytest.mark.parametrize(
    "command",
    [("detect", "a.png"), ("evaluate", "--boxes", "a"), ("inspect",), ("threshold", "--value", 1)],
)
def test_a_damaged_model_is_refused_by_name(run, box_model_file, command):
    cut_off(Path(shutil.copy(box_model_file, "damaged.npz")))
    _, out, err = run(command[0], "damaged.npz", *command[1:], status=1)
    assert out == "" and "damaged.npz" in err and err.count("\n") == 1


@pytest.mark.parametrize(
    ("fault", "status", "message"),
    [
        (KeyboardInterrupt(), 130, "Interrupted"),
        (OSError(errno.ENOSPC, "No space left on device"), 1, "model.npz: No space left"),
    ],
)
def test_a_failure_while_saving_leaves_the_earlier_model(
    run, box_model_file, monkeypatch, fault, status, message
):
    def fail(descriptor):
        raise fault

    shutil.copy(box_model_file, "model.npz")
    before = contents(".")
    monkeypatch.setattr(os, "fsync", fail)
    assert message in run("threshold", "model.npz", "--value", 0.9, status=status).err
    assert contents(".") == before


def test_running_out_of_memory_is_explained(run, box_model_file, picture, monkeypatch):
    def fail(*arguments, **options):
        raise MemoryError

    monkeypatch.setattr(Search, "run", fail)
    assert "--jobs" in run("detect", box_model_file, save(picture, "a.png"), status=1).err


def test_a_closed_pipe_ends_quietly(box_model_file, box_files):
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "wb") as pipe:
        command = [*PROGRAM, "detect", box_model_file, box_files[1].parent, "-q", "--format=json"]
        ended = subprocess.run(command, stdout=pipe, stderr=subprocess.PIPE)
    assert (ended.returncode, ended.stderr) == (141, b"")


@pytest.mark.parametrize(
    "command", ["train data.txt", "predict -b 1 data.txt model", "scale data.txt -s"]
)
def test_libsvm_outputs_replace_only_files_of_their_format(run, command):
    rows = "".join(f"{number % 2} 1:{number % 2 + number / 100}\n" for number in range(20))
    for name in ("data.txt", "other.txt"):
        Path(name).write_text(rows)
    run("svm", "train", "-b", 1, "data.txt", "model")
    for _ in range(2):
        run("svm", *command.split(), "output")
    assert "other.txt exists" in run("svm", *command.split(), "other.txt", status=1).err
    assert Path("other.txt").read_text() == rows
