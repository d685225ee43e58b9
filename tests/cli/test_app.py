import subprocess
import sys

import pytest

import detector
from tests.cli.helpers import PROGRAM, save

COMMANDS = ("data", "demo", "train", "detect", "evaluate", "inspect", "threshold", "compare", "svm")
COMMANDS += ("count", "serve", "teach")


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", *PROGRAM[1:], *arguments]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return {line.rpartition("|")[2].strip() for line in log.splitlines()}


def test_version(run):
    assert run("--version").out == f"detector {detector.__version__}\n"


@pytest.mark.parametrize("command", COMMANDS)
def test_help(run, command):
    assert f"  {command} " in run("--help").out
    assert f"Usage: detector {command}" in run(command, "-h").out


def test_a_mistake_in_the_arguments_exits_with_2(run):
    assert "--format" in run("detect", "model.npz", "a.png", "--format", "xml", status=2).err


def test_shell_completion(run, monkeypatch):
    monkeypatch.setenv("_DETECTOR_COMPLETE", "complete_bash")
    monkeypatch.setenv("COMP_WORDS", "detector detect --save-")
    monkeypatch.setenv("COMP_CWORD", "2")
    assert run().out.split() == ["--save-crops", "--save-yolo", "--save-voc"]


def test_help_imports_nothing_heavy():
    loaded = imported_by("--help")
    assert "typer" in loaded
    assert not loaded & {"numpy", "numba", "cv2", "PIL", "scipy", "matplotlib", "joblib"}


def test_detection_imports_nothing_that_only_other_commands_need(box_model_file, picture, tmp_path):
    loaded = imported_by("detect", box_model_file, save(picture, tmp_path / "a.png"))
    assert "numba" in loaded
    unneeded = {
        "matplotlib",
        "skimage",
        "sklearn",
        "jinja2",
        "rich.console",
        "scipy.optimize",
        "av",
    }
    assert not loaded & {*unneeded, "detector.training", "detector.io.annotations"}
