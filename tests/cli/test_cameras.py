import json
import subprocess

import cv2
import pytest

from tests import belts, scenes
from tests.cli.helpers import PROGRAM, save


@pytest.fixture
def run(belt_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    belt_model.save("model.npz")

    def run(command, *arguments):
        line = [*PROGRAM, command, "model.npz", *map(str, arguments)]
        return subprocess.run(line, capture_output=True, text=True)

    return run


def test_the_scale_is_told_once_and_can_be_pinned(run):
    for k in range(3):
        save(belts.resized(belts.tray(100 + k)[0], 3, 3), f"large/{k}.png")
    found = run("count", "large", "--expect", "brass=3", "--expect", "copper=3")
    assert (found.returncode, found.stderr.count("Scale used: 3.")) == (0, 1)
    assert run("count", "large", "--expect", "brass=3", "--scale", 1).returncode == 4
    assert "The scale is '0'" in run("detect", "large", "--scale", 0).stderr


def test_a_blurred_image_is_named_everywhere_and_cannot_pass(run):
    save(cv2.GaussianBlur(belts.tray(100)[0], (0, 0), 6), "soft.png")
    table = run("count", "soft.png")
    assert table.returncode == 0
    assert "blurred" in table.stdout
    assert "soft.png: The image is badly blurred" in table.stderr
    judged = run("count", "soft.png", "--expect", "brass=0-", "--format", "json")
    [row] = json.loads(judged.stdout)
    assert (judged.returncode, row["pass"], row["reasons"]) == (4, False, [row["warning"]])


def test_evaluate_uses_views_and_lists_warnings(run, tmp_path):
    trays = [belts.tray(100 + k) for k in range(3)]
    trays[0][0][:] = trays[0][0][..., ::-1].copy()
    large = [(belts.resized(image, 3, 2), b * (3, 2, 3, 2), labels) for image, b, labels in trays]
    done = run(
        "evaluate", "--boxes", scenes.write_coco(tmp_path, large), "--json", "--report=r.html"
    )
    metrics = json.loads(done.stdout)
    assert metrics["detected"] >= 12
    assert ["swapped" in each for each in metrics["warnings"].values()] == [True]


def test_a_threshold_can_be_chosen_for_a_zoomed_camera(run, tmp_path):
    image, boxes, labels = belts.tray(100)
    left, top = (boxes[0, :2] - 5).clip(max=(240, 180)).astype(int)
    zoomed = belts.resized(image[top : top + 60, left : left + 80], 4, 4)
    scene = zoomed, 4 * (boxes[:1] - (left, top, left, top)), labels[:1]
    choose = ("--value", 0.5, "--boxes", scenes.write_coco(tmp_path, [scene]), "--json")
    points = [json.loads(run("threshold", *choose, "--scale", each).stdout) for each in (1, 4)]
    assert [each["detected"] for each in points] == [0, 1]


def test_inspect_shows_what_the_model_expects(run):
    assert "320×240" in run("inspect").stdout
    expects = json.loads(run("inspect", "--json").stdout)["expects"]
    assert expects["usual_light"] == pytest.approx([75, 79, 83], abs=5)
