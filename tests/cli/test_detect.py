import csv
import io
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from detector.detection.search import Search
from tests import scenes
from tests.cli.helpers import by_image, contents, corners, save
from tests.files import exif


def test_every_format_lists_what_the_library_finds(run, box_model, box_model_file, picture):
    found, detect = box_model.detect(picture), ("detect", box_model_file, save(picture, "a.png"))
    assert set(found.labels) == {"target", "flag"}
    records = run(*detect, "--format", "json").json
    assert [each["label"] for each in records] == found.labels.tolist()
    assert [each["score"] for each in records] == found.scores.tolist()
    assert np.array(list(map(corners, records))) == pytest.approx(found.boxes, abs=1e-3)

    header, *rows = csv.reader(io.StringIO(run(*detect, "--format", "CSV").out))
    assert header == ["image", "label", "score", "x1", "y1", "x2", "y2"]
    assert rows == [list(map(str, each.values())) for each in records]

    heading, *lines = (line.split() for line in run(*detect).out.splitlines())
    assert heading == header
    assert np.array(lines)[:, 3:].astype(float) == pytest.approx(found.boxes, abs=0.06)


def test_options_reach_the_detector(run, box_model, box_model_file, picture):
    options = ("--threshold", 0, "--min-size", 30, "--max-size", 40, "--exhaustive")
    records = run("detect", box_model_file, save(picture, "a.png"), *options, "--format=json").json
    expected = box_model.detect(picture, 0, 30, 40, exhaustive=True)
    assert [each["score"] for each in records] == expected.scores.tolist()


@pytest.mark.parametrize("by", ["file", "option", "neighbour"])
def test_coco_results_load_in_pycocotools_and_agree_with_evaluate(
    run, box_model_file, box_files, by
):
    truth = box_files[1]
    backwards = sorted(truth.parent.glob("*.png"), reverse=True)
    inputs = {"file": [truth], "option": [*backwards, "--annotations", truth]}.get(by, backwards)
    results = run("detect", box_model_file, *inputs, "--format", "coco", "--threshold", 0)
    Path("results.json").write_text(results.out)
    coco = COCO(truth)
    coco.dataset["info"] = {}  # which some versions of pycocotools insist on
    scoring = COCOeval(coco, coco.loadRes("results.json"), "bbox")
    scoring.evaluate()
    scoring.accumulate()
    scoring.summarize()
    ours = run("evaluate", box_model_file, "--boxes", truth, "--json").json
    assert [ours["ap"], ours["ap50"], ours["ap75"]] == pytest.approx(scoring.stats[:3], abs=1e-6)
    assert ours["ap50"] > 0.8


def test_an_image_without_a_coco_id_is_named(run, box_model_file, box_files, picture):
    options = ("--format", "coco", "--annotations", box_files[1])
    assert (
        "new.png" in run("detect", box_model_file, save(picture, "new.png"), *options, status=1).err
    )


def test_the_output_is_the_same_at_any_jobs(run, box_model_file, box_files):
    for inputs in (box_files[1].parent, box_files[1].parent / "1.png"):
        detect = ("detect", box_model_file, inputs, "--format", "csv", "--threshold", 0)
        one, two = (run(*detect, "--jobs", jobs, "--draw", f"marked{jobs}") for jobs in (1, 2))
        assert one.out == two.out and one.out.count("\n") > 2
        assert contents("marked1") == contents("marked2")


def test_a_large_folder_keeps_its_order(run, box_model_file, picture):
    paths = [save(picture[:, : 100 + index % 60], f"in/{index}.bmp") for index in range(131)]
    paths.pop(70).write_bytes(b"")
    records = run("detect", box_model_file, "in", "--format", "json", status=3).json
    assert list(by_image(records)) == list(map(str, paths))


def test_results_are_printed_before_the_next_image_is_read(
    run, box_model_file, picture, capsys, monkeypatch
):
    printed, detect = [], Search.run

    def watched(*arguments, **options):
        printed.append(capsys.readouterr().out)
        return detect(*arguments, **options)

    monkeypatch.setattr(Search, "run", watched)
    run("detect", box_model_file, save(picture, "a.png"), save(picture, "b.png"), "--jobs", 1)
    assert "a.png" in printed[1]


def test_odd_names_and_nested_folders(run, box_model_file, picture):
    names = ["a b.png", "é/写真.PNG", "x/y/#1,2.png", "-n.png", "x/same.png", "é/same.png"]
    for name in names:
        save(picture, Path("in", name))
    for junk in (".DS_Store", "._a b.png", "x/Thumbs.db"):
        Path("in", junk).write_bytes(b"junk")
    outcome = run("detect", box_model_file, "in", "--format", "csv", "--draw", "out")
    listed = {row["image"] for row in csv.DictReader(io.StringIO(outcome.out))}
    assert listed == {str(Path("in", name)) for name in names}
    assert set(contents("out")) == set(names)
    assert "Warning" not in outcome.err
    assert "-n.png" in run("detect", box_model_file, "--", save(picture, "-n.png")).out


def test_drawing_never_replaces_an_input_or_another_drawing(run, box_model_file, picture):
    for name in ("in/a.png", "in/a.bmp", "in/sub/a.png"):
        save(picture, name)
    before = contents("in")
    run("detect", box_model_file, "in", "--draw", "in")
    after = contents("in")
    assert after | before == after and len(after) == 6
    for name in after.keys() - before.keys():
        changed = (np.asarray(Image.open(Path("in", name))) != picture).any(axis=2)
        assert 0.01 < changed.mean() < 0.5


def test_crops_are_the_detected_pixels_in_a_folder_for_each_label(run, relabelled, picture):
    model, folders = relabelled("../up", "flag"), {"../up": "___up", "flag": "flag"}
    detect = ("detect", model, save(picture, "a.png"), "--format", "json")
    records = run(*detect, "--save-crops", "crops").json
    assert len(contents("crops")) == len(records) > 1
    for rank, record in enumerate(records, 1):
        x1, y1, x2, y2 = map(round, corners(record))
        crop = Image.open(Path("crops", folders[record["label"]], f"a_{rank}.png"))
        assert np.array_equal(crop, picture[y1:y2, x1:x2])


def test_csv_holds_no_formulas_and_reads_back(run, relabelled, picture):
    model = relabelled("=1+1", '@a,"b"')
    table = run("detect", model, save(picture, "=2+2.png"), "--format", "csv").out
    rows = list(csv.DictReader(io.StringIO(table)))
    assert {row["image"] for row in rows} == {"./=2+2.png"}
    assert {row["label"] for row in rows} == {"'=1+1", '\'@a,"b"'}
    Path("found.csv").write_text(table)
    assert run("evaluate", model, "--boxes", "found.csv", "--json").json["ap"] == pytest.approx(1)


def test_a_name_cannot_steer_the_terminal(run, box_model_file, picture):
    save(picture, "in/\x1b[2Jgood.png")
    Path("in/\x1b[2Jbad.png").touch()
    _, out, err = run("detect", box_model_file, "in", status=3)
    assert "\\x1b[2Jgood" in out and "\\x1b[2Jbad" in err and "\x1b" not in out + err


@pytest.mark.parametrize("kind", ["yolo", "voc"])
def test_exported_annotations_are_trained_on_again(run, box_model_file, box_files, kind):
    shutil.copytree(box_files[1].parent, "photos", ignore=shutil.ignore_patterns("*.json"))
    detect = ("detect", box_model_file, "photos", f"--save-{kind}", "marks", "--format", "json")
    assert len(by_image(run(*detect).json)) == 8
    marks = ("--boxes", "marks", "--images", "photos")
    figures = run("evaluate", box_model_file, *marks, "--iou", 0.9, "--json").json
    assert figures["recall"] == figures["precision"] == 1

    run("train", *marks, "--classifier", "linear", "-o", "again.npz")
    assert run("evaluate", "again.npz", "--boxes", box_files[0], "--json").json["ap50"] > 0.7

    saved = contents("marks")
    assert "may hold corrections" in run(*detect, status=1).err
    assert contents("marks") == saved


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["lost.png"], "lost.png"),
        (["*.png"], "drop the quotes"),
        (["empty"], "no images in empty"),
        (["--threshold", 2], "threshold is 2"),
        (["--min-size", 0], "min_size is 0"),
        (["--min-size", 50, "--max-size", 40], "larger than max_size"),
        (["--jobs", 0], "jobs is 0"),
        (["--draw", "a.png"], "Cannot write a.png"),
        (["--save-voc", "a.png"], "Cannot write a.png"),
        (["--annotations", "set.json"], "--format coco"),
    ],
)
def test_bad_input_is_named_before_any_output(run, box_model_file, picture, arguments, message):
    Path("empty").mkdir()
    _, out, err = run("detect", box_model_file, save(picture, "a.png"), *arguments, status=1)
    assert out == "" and err.startswith("Error: ") and message in err


def test_a_run_ends_with_what_it_found_and_wrote(run, box_model, box_model_file, picture):
    detect = ("detect", box_model_file, save(picture, "a.png"), save(picture, "b.png"))
    err = run(*detect, "--draw", "marked", "--save-yolo", "yolo").err
    count = 2 * len(box_model.detect(picture))
    assert err == f"{count} objects in 2 images; wrote marked and yolo\n"
    assert run(*detect, "--quiet").err == ""


def test_finding_nothing_is_explained(run, box_model, box_model_file):
    empty, *_ = scenes.scene(np.random.default_rng(11), labels=())
    detect = ("detect", box_model_file, save(empty, "empty.png"))
    smallest = min(each.generator.min_size for each in box_model.model.templates)
    err = run(*detect).err
    assert f"objects {smallest:.0f} " in err and "--min-size" in err and "--threshold" in err
    assert run(*detect, "--min-size", 30).err == "0 objects in 1 image\n"
    assert run(*detect, "--quiet").err == ""


def test_a_second_run_leaves_out_the_pictures_of_the_first(run, box_model_file, picture):
    save(picture, "in/a.png")
    detect = ("detect", box_model_file, "in", "--draw", "in/marked")
    assert run(*detect).out == run(*detect).out
    assert sorted(path.name for path in Path("in/marked").iterdir()) == ["a.png"]


def test_inputs_in_an_output_folder_are_kept(run, box_model_file, picture):
    original = save(picture, "in/sub/a.png").read_bytes()
    run("detect", box_model_file, "in", "--draw", "in/sub")
    save(picture, "in/a.png")
    run("detect", box_model_file, "in", "--draw", "in/sub")
    run("detect", box_model_file, "in", "in/sub/a.png", "--draw", "in/sub")
    assert Path("in/sub/a.png").read_bytes() == original


def test_swapped_arguments_are_explained(run, box_model_file, picture):
    assert (
        "model comes first" in run("detect", save(picture, "a.png"), box_model_file, status=1).err
    )


@pytest.mark.parametrize("stem", ["a" * 250, "猫" * 83 + "a"])
def test_the_longest_names_are_shortened_and_kept_apart(run, box_model_file, picture, stem):
    for name in (f"{stem}1.png", f"{stem}2.png", f"{stem}2.bmp"):
        save(picture, f"in/{name}")
    run("detect", box_model_file, "in", "--save-crops=crops", "--draw=marked", "--save-voc=voc")
    assert [len(contents(folder)) for folder in ("crops", "marked", "voc")] == [6, 3, 3]


@pytest.mark.parametrize("is_turned", [False, True])
def test_coco_results_are_at_the_size_that_the_file_states(run, box_model_file, picture, is_turned):
    save(np.rot90(picture) if is_turned else picture, "a.png", exif=exif(6 if is_turned else 1))
    width, height = (240, 320) if is_turned else (320, 240)
    images = [{"id": 7, "file_name": "a.png", "width": width, "height": height}]
    Path("info.json").write_text(json.dumps({"images": images, "annotations": []}))
    x1, y1, x2, y2 = corners(run("detect", box_model_file, "a.png", "--format", "json").json[0])
    box = (y1, 160 - x2, y2 - y1, x2 - x1) if is_turned else (x1, y1, x2 - x1, y2 - y1)
    first, _ = run("detect", box_model_file, "info.json", "--format", "coco").json
    assert (first["image_id"], first["bbox"]) == (7, pytest.approx(2 * np.array(box), abs=0.01))


def test_pictures_never_replace_another_days_photographs(run, box_model_file, picture):
    for name in ("day1/a.jpg", "day2/a.jpg", "day1/target/a_1.png", "day1/flag/a_1.png"):
        save(picture, name)
    before = contents("day1")
    for _ in range(2):
        run("detect", box_model_file, "day2", "--draw", "day1", "--save-crops", "day1")
        assert (after := contents("day1")) | before == after and len(after) == 6
