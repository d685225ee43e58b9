import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.cli.helpers import contents, save


def test_folders(run, crop_model_file, crop_folders):
    data = ("--pos", crop_folders / "test/pos", "--neg", crop_folders / "test/neg")
    figures = run("evaluate", crop_model_file, *data, "--json", "--plot", "roc.png").json
    assert figures["detection_rate"] > 0.8 and figures["false_alarm_rate"] < 0.01 < figures["auc"]
    assert set(figures["roc"]) == {"false_alarm_rate", "detection_rate", "threshold"}
    assert len({len(values) for values in figures["roc"].values()}) == 1
    assert Image.open("roc.png").format == "PNG"
    assert run("evaluate", crop_model_file, *data, "--json", "--jobs", 1).json == figures

    text = run("evaluate", crop_model_file, *data).out
    assert f"({figures['detected']} of 24 positives)" in text
    assert f"of {figures['negative_windows']:,} negative windows" in text
    assert "equal error rate" in text and "detection rate at 1e-4" in text


def test_boxes(run, box_model_file, box_files):
    evaluate = ("evaluate", box_model_file, "--boxes", box_files[1])
    figures = run(*evaluate, "--json", "--report", "1.html", "--jobs", 1).json
    _, text, err = run(*evaluate, "--report", "2.html", "--jobs", 2, "--plot", "curves.svg")
    rows = {line.split()[0]: line.split()[1:5] for line in text.splitlines()[:4]}
    for name, each in (figures["labels"] | {"all": figures}).items():
        averages = [f"{each[key]:.3f}" for key in ("ap50", "ap75", "ap")]
        assert rows[name] == [str(each["objects"]), *averages]
    assert [line.split() for line in text.splitlines()[-4:-2]] == [
        ["target", "flag", "missed"],
        ["target", *(str(count or "·") for count in figures["confusion_matrix"][0])],
    ]
    assert "mAP50-95" in text and "101-point" in text and "Warning" not in err
    assert err.endswith("Saved curves.svg\nSaved 2.html\n")
    assert b"Log-average" not in Path("2.html").read_bytes()
    assert Path("1.html").read_bytes() == Path("2.html").read_bytes()
    assert b"<svg" in Path("curves.svg").read_bytes()


def test_images_that_training_saw_are_left_out(run, box_model_file, box_files):
    shutil.copytree(box_files[1].parent, "set")
    shutil.copy(box_files[0].parent / "1.png", "set/5.png")
    data = (box_model_file, "--boxes", "set")
    outcome = run("evaluate", *data, "--json", "--quiet", "--report", "page.html")
    keys = "images", "objects", "seen_in_training", "seen_left_out"
    assert [outcome.json[key] for key in keys] == [7, 14, 1, 1]
    assert "Left out 1 image that training saw: set/5.png" in outcome.err
    assert "Left out 1 image that training saw" in Path("page.html").read_text("utf-8")
    assert "left out because training saw them: 1." in run("evaluate", *data).out

    threshold = ("threshold", *data, "--value", 0.5, "-o", "copy.npz", "--json")
    point, by_label = run(*threshold).json, run(*threshold, "--per-label").json
    assert (point["objects"], point["seen_left_out"]) == (14, 1)
    assert (by_label["flag"]["objects"], by_label["flag"]["seen_left_out"]) == (7, 1)


def test_training_images_alone_are_scored_with_a_caveat(run, box_model_file, box_files):
    printed = run("evaluate", box_model_file, "--boxes", box_files[0], "--report", "page.html").out
    assert "scored although training saw them" in printed and "left out" not in printed
    assert "overstate accuracy" in Path("page.html").read_text("utf-8")


@pytest.mark.parametrize(
    "output", ["--plot=set/1.png", "--report=set/boxes.json", "--report=model.npz", "--report=set"]
)
def test_an_output_never_replaces_an_input(run, box_model_file, box_files, output):
    shutil.copytree(box_files[1].parent, "set")
    shutil.copy(box_model_file, "model.npz")
    before = contents(".")
    err = run("evaluate", "model.npz", "--boxes", "set/boxes.json", output, status=1).err
    assert output.partition("=")[2] in err and contents(".") == before


def test_a_report_never_replaces_annotations_in_a_folder(run, box_model_file, box_files):
    shutil.copytree(box_files[1].parent, "set")
    before = contents(".")
    run("evaluate", box_model_file, "--boxes", "set", "--report", "set/boxes.json", status=1)
    assert contents(".") == before


def test_few_clean_negatives_claim_no_rates_and_no_false_alarms(run, crop_model_file, crop_folders):
    save(np.full((32, 32), 128, np.uint8), "neg/blank.png")
    data = ("--pos", crop_folders / "test/pos", "--neg", "neg", "--report", "page.html")
    printed = run("evaluate", crop_model_file, *data).out
    assert "too few windows to show a false-alarm rate of 1e-4, 1e-3, 1e-2" in printed
    page = Path("page.html").read_text(encoding="utf-8")
    assert "0 of 0" in page and "<b>negative crop" not in page
    assert page.count('<dd>–</dd><dd class="note">too few windows') == 3


def test_the_figures_are_printed_before_the_report_is_made(
    run, box_model_file, box_files, monkeypatch
):
    def interrupted(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr("detector.reporting.evaluating.write_report", interrupted)
    arguments = "--boxes", box_files[1], "--report", "page.html", "--json"
    assert run("evaluate", box_model_file, *arguments, status=130).json["ap50"] > 0.9


def test_against_shows_both_models_and_the_changes(run, box_model, box_model_file, box_files):
    box_model.with_threshold({"flag": 1}).save("old.npz")
    shown = run("evaluate", box_model_file, "--boxes", box_files[1], "--against", "old.npz").out
    assert shown.count("Confusion matrix") == 2
    assert ["Recall", "100.0%", "50.0%"] in map(str.split, shown.splitlines())
    assert "Objects gained: 8" in shown
    assert "Objects lost: 0" in shown


@pytest.mark.parametrize("style", ["csv", "json", "jsonl", "coco"])
def test_saved_detections_score_as_their_model_does(run, box_model_file, box_files, style):
    saved = Path("found.json" if style == "coco" else f"found.{style}")
    detect = "detect", box_model_file, box_files[1], "--threshold", 0, "--format", style
    saved.write_text(run(*detect).out, "utf-8")
    data = "--boxes", box_files[1], "--threshold", 0.5, "--json"
    alone = run("evaluate", "--predictions", saved, *data, "--plot", "curves.png").json
    both = run("evaluate", box_model_file, "--against", saved, *data).json
    assert both["against"] == alone and both["gained"] == both["lost"] == []
    for key in ("ap50", "ap", "detected", "false_alarms", "exact_counts", "confusion_matrix"):
        assert alone[key] == both[key]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--boxes set", "Give a model or `--predictions`"),
        ("model.npz --predictions p.json --boxes set", "add `--against`"),
        ("--predictions p.json --pos set --neg set", "Give `--boxes`"),
        ("--predictions p.json --boxes set --min-size 9", "does not go with predictions"),
        ("--predictions p.json --boxes set --report p.json", "is also an input"),
        ("--predictions p.json --boxes set --threshold 2", "between 0 and 1"),
        ("--predictions none.json --boxes set", "no file or folder none.json"),
    ],
)
def test_mistakes_with_predictions(run, box_files, arguments, message):
    shutil.copytree(box_files[1].parent, "set")
    Path("p.json").write_text("[]")
    assert message in run("evaluate", *arguments.split(), status=1).err
