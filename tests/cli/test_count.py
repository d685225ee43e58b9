import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest

from detector import read_frames
from detector.detection.search import Search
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
    assert [",".join(each.split()) for each in table] == [*rows, "total,1,1"]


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


def test_a_failure_gives_its_reasons_in_every_format(run, box_model_file, trays):
    count = ("count", box_model_file, trays, "--expect", "target=1-", "--only", "--format")
    reasons = [["flag: 1, wanted 0"], ["target: 0, wanted 1 or more"]]
    assert [each["reasons"] for each in run(*count, "json", status=4).json] == reasons
    rows = csv.DictReader(io.StringIO(run(*count, "csv", status=4).out))
    assert [[each["reasons"]] for each in rows] == reasons
    _, first, _, total = run(*count, "table", status=4).out.splitlines()
    assert first.endswith("FAIL  flag: 1, wanted 0") and total.split() == ["total", "1", "1", "0/2"]


def verdict_shown(pixels):
    red, green, _ = pixels[-1, -1].astype(int)
    return {1: "pass", -1: "fail"}.get(np.sign(green - red)) if abs(green - red) > 60 else None


def test_the_marked_picture_shows_the_verdict_even_of_an_unreadable_image(
    run, box_model_file, trays
):
    count = ("count", box_model_file, trays, "--expect", "target=1", "--draw", "marked")
    run(*count, status=4)
    shown = [verdict_shown(read_image(f"marked/{n}.png", True)) for n in (1, 2)]
    assert shown == ["pass", "fail"]
    Path("trays/1.png").write_text("junk")
    run(*count, status=4)
    assert verdict_shown(read_image("marked/1.png", True)) == "fail"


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
        (("--distinct",), "--distinct counts the objects of a video"),
        (("--every", 2), "no input is one"),
        (("--pixel-size", "300dpi"), "as 0.25um"),
        (("--region", "a=0,0,9,9", "--region", "a=9,9,20,20"), "Two regions are called 'a'"),
        (("--expect", "left:flag=1"), "called 'left', and there are 0"),
        ((*LINE, "--distinct"), "Give one"),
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
    assert len(cells) == 9 and (cells["image"], cells["pass"]) == ("belt.mp4", "true")


def test_a_region_is_counted_and_drawn(run, box_model_file, trays):
    options = ("trays/1.png", "--format", "jsonl", "--region")
    outcome = run("count", box_model_file, *options, "80,0,160,120", "--draw", "marked")
    assert json.loads(outcome.out)["counts"] == {"target": 0, "flag": 1}
    assert read_image("marked/1.png", True)[3, 80, 2] < 60  # yellow
    assert run("detect", box_model_file, *options, "0,0,80,120").json["label"] == "target"
    assert "outside" in run("count", box_model_file, *options, "200,0,300,99", status=1).err


def test_several_regions_are_counted_and_judged_in_one_scan(
    run, box_model_file, trays, monkeypatch
):
    scans, detect = [], Search.run
    monkeypatch.setattr(Search, "run", lambda *a, **k: scans.append(1) or detect(*a, **k))
    options = ("trays/1.png", "--region", "left=0,0,80,120", "--region", "0,0,160,120")
    expect = ("--expect", "left:flag=1", "--format")
    [row] = run("count", box_model_file, *options, *expect, "json", status=4).json
    assert len(scans) == 1 and row["counts"] == {"target": 1, "flag": 1}
    assert row["regions"] == {"left": {"target": 1, "flag": 0}, "region2": row["counts"]}
    assert row["reasons"] == ["flag in left: 0, wanted 1"]
    table = run("count", box_model_file, *options, *expect, "csv", status=4).out
    assert next(csv.DictReader(io.StringIO(table)))["left:target"] == "1"
    found = run("detect", box_model_file, *options, "--format=json").json
    places = {each["label"]: each["regions"] for each in found}
    assert places == {"target": ["left", "region2"], "flag": ["region2"]}


def test_objects_are_measured(run, box_model_file, trays):
    options = (box_model_file, "trays/1.png", "--pixel-size", "0.5mm", "--format")
    found, [row] = run("detect", *options, "json").json, run("count", *options, "json").json
    for each in found:
        sides = sorted([each["x2"] - each["x1"], each["y2"] - each["y1"]])
        assert [2 * each["breadth"], 2 * each["length"]] == pytest.approx(sides, abs=0.01)
        sizes = row["sizes"][each["label"]]
        assert (each["unit"], each["cut"], sizes["length_sd"]) == ("mm", False, None)
        assert (sizes["measured"], sizes["length_mean"]) == (1, each["length"])
    assert run("detect", *options, "csv").out.split()[0].endswith("y2,length,breadth,unit,cut")
    assert "flag length sd" in run("count", *options, "csv").out
    heading, *rows = run("count", *options, "table").out.splitlines()
    assert heading.split()[3:] == ["target", "size", "flag", "size", "unit"]
    for line in rows:  # the image's, and the total
        shown = [float(side) for side in line.split()[4].split("×")]
        flag = row["sizes"]["flag"]
        assert shown == pytest.approx([flag["length_mean"], flag["breadth_mean"]], abs=0.01)


def test_several_lines_each_have_their_counts(run, box_model_file, clip):
    lines = ("--line", "top=120,0,120,58", "--line", "120,58,120,120", "--line", "80,0,80,58")
    options = ("--expect", "top:target=1", "--draw", "marked", "--format=json")
    [row] = run("count", box_model_file, clip, *lines, *options).json
    target, flag = {"target": 1, "flag": 0}, {"target": 0, "flag": 1}
    assert row["counts"] == {"target": 1, "flag": 1}
    assert row["lines"] == {"top": target, "line2": flag, "line3": target}
    assert row["line_directions"]["line2"]["left"] == row["directions"]["left"] == flag
    shown = [verdict_shown(each.pixels) for each in read_frames("marked/belt.mp4")]
    assert shown == [None] * 10 + ["pass"]


def test_distinct_objects_in_every_other_frame(run, box_model_file, clip):
    count = ("count", box_model_file, clip, "--format=json", "--every", 2)
    assert [each["frame"] for each in run(*count).json] == [0, 2, 4, 6, 8, 10]
    assert run(*count, "--distinct").json == [
        {"image": "belt.mp4", "counts": {"target": 1, "flag": 1}}
    ]


def test_a_line_counts_each_object_once_by_direction(run, box_model_file, clip):
    count = ("count", box_model_file, clip, *LINE, "--expect", "target=1", "--format")
    assert run(*count, "json", "--draw", "marked").json == [
        {
            "image": "belt.mp4",
            "counts": {"target": 1, "flag": 1},
            "pass": True,
            "reasons": [],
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
