import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest

from detector.io.images.files import read_image
from tests import scenes
from tests.cli.helpers import save
from tests.streaming import belt, save_video

LINE = ("--line", "120,0,120,120")


@pytest.fixture
def trays(run, picture):
    save(picture, "trays/1.png")
    save(scenes.clutter(np.random.default_rng(0)), "trays/2.png")
    return "trays"


@pytest.fixture
def clip(run):
    """Half an object's width each frame, with a halt on the line."""
    return save_video("belt.mp4", belt([15, 36, 57, 78, 97, 101, 97, 101, 122, 143, 164]))


def test_every_input_has_a_row_with_every_label(run, box_model_file, trays):
    assert run("count", box_model_file, trays, "--format", "json").json == [
        {"image": "trays/1.png", "counts": {"target": 1, "flag": 1}},
        {"image": "trays/2.png", "counts": {"target": 0, "flag": 0}},
    ]
    rows = ["image,target,flag", "trays/1.png,1,1", "trays/2.png,0,0"]
    assert run("count", box_model_file, trays, "--format", "csv").out.split() == rows
    table = run("count", box_model_file, trays).out.splitlines()
    assert [",".join(each.split()) for each in table] == rows


@pytest.mark.parametrize(
    ("expected", "verdicts"),
    [
        (["flag=0-1"], [True, True]),
        (["flag=0-1", "target=1"], [True, False]),
        (["flag=0"], [False, True]),
    ],
)
def test_verdicts(run, box_model_file, trays, expected, verdicts):
    options = ["--format=json", *(f"--expect={each}" for each in expected)]
    outcome = run("count", box_model_file, trays, *options, status=0 if all(verdicts) else 4)
    assert [each["pass"] for each in outcome.json] == verdicts


def test_an_unreadable_image_has_no_count_and_never_passes(run, box_model_file, trays):
    Path("trays/1.png").write_text("junk")
    count = ("count", box_model_file, trays, "--format")
    broken, empty = run(*count, "json", "--expect", "flag=0", status=4).json
    assert (broken["counts"], broken["pass"], empty["pass"]) == (None, False, True)
    assert "not a JPEG" in broken["error"]
    assert run(*count, "csv", status=3).out.split()[1] == "trays/1.png,,"


def test_an_image_that_a_coco_file_lists_in_vain_fails(run, box_model_file):
    listed = scenes.write_boxes(Path("set"), 4, count=2)
    Path("set/1.png").unlink()
    rows = run("count", box_model_file, listed, "--format=json", "--expect=flag=0-9", status=4).json
    assert {Path(row["image"]).name: row["pass"] for row in rows} == {"1.png": False, "2.png": True}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--expect", "Flag=1"), "no label 'Flag'. It finds: target, flag"),
        (("--region", "1,2,3"), "X1,Y1,X2,Y2"),
        (LINE, "trays/1.png is neither"),
        ((*LINE, "--region", "0,0,90,90"), "outside the region"),
    ],
)
def test_mistakes_are_refused_before_any_row(run, box_model_file, trays, options, message):
    outcome = run("count", box_model_file, trays, *options, status=1)
    assert message in outcome.err and not outcome.out


def test_labels_stay_text_in_a_spreadsheet(run, relabelled, trays):
    table = run("count", relabelled("=1+1", "image"), trays, "--format", "csv").out
    assert table.split()[:2] == ["image,'=1+1,counts.image", "trays/1.png,1,1"]


@pytest.mark.parametrize("labels", [("pass", "counts.pass"), ("image", "a"), ("a", "a left")])
def test_no_label_doubles_a_column(run, relabelled, clip, labels):
    options = (*LINE, "--expect", f"{labels[0]}=1", "--format=csv")
    header, row = csv.reader(io.StringIO(run("count", relabelled(*labels), clip, *options).out))
    cells = dict(zip(header, row, strict=True))
    assert len(cells) == 8 and (cells["image"], cells["pass"]) == ("belt.mp4", "true")


def test_a_region_is_counted_and_drawn(run, box_model_file, trays):
    options = ("trays/1.png", "--format", "jsonl", "--region")
    outcome = run("count", box_model_file, *options, "80,0,160,120", "--draw", "marked")
    assert json.loads(outcome.out)["counts"] == {"target": 0, "flag": 1}
    assert read_image("marked/1.png", True)[3, 80, 2] < 60  # yellow
    assert run("detect", box_model_file, *options, "0,0,80,120").json["label"] == "target"
    assert "outside" in run("count", box_model_file, *options, "200,0,300,99", status=1).err


def test_a_line_counts_each_object_once_by_direction(run, box_model_file, clip):
    count = ("count", box_model_file, clip, *LINE, "--expect", "target=1", "--format")
    assert run(*count, "json", "--draw", "marked").json == [
        {
            "image": "belt.mp4",
            "counts": {"target": 1, "flag": 1},
            "pass": True,
            "directions": {"right": {"target": 1, "flag": 0}, "left": {"target": 0, "flag": 1}},
        }
    ]
    [row] = csv.DictReader(io.StringIO(run(*count, "csv", "--jobs", 1).out))
    assert (row["pass"], row["flag left"], row["flag right"]) == ("true", "1", "0")
    assert "outside" in run("count", box_model_file, clip, "--line", "300,0,300,99", status=1).err


def test_a_cut_off_video_never_passes(run, box_model_file, clip):
    Path(clip).write_bytes(Path(clip).read_bytes()[:-200])
    options = (*LINE, "--expect", "target=0-9", "--format", "json")
    [row] = run("count", box_model_file, clip, *options, status=4).json
    assert row["counts"] and not row["pass"] and "cut off" in row["error"]


def test_without_a_line_each_frame_has_a_row(run, box_model_file, clip):
    rows = run("count", box_model_file, clip, "--format", "json").json
    assert [(row["frame"], row["counts"]["flag"]) for row in rows] == [(n, 1) for n in range(11)]
