import json
import logging

import numpy as np
import pytest
from msgspec.structs import replace
from PIL import Image

import detector
from detector.datasets.annotations import read_annotations
from detector.datasets.fingerprints import fingerprint
from detector.errors import DetectorError, SettingsError
from tests import scenes


def test_folders_count_every_window(crop_model, crop_folders):
    folders = {"positives": crop_folders / "test/pos", "negatives": crop_folders / "test/neg"}
    figures = detector.evaluate(crop_model, **folders)
    assert figures.positives == 24 and figures.negative_windows > 1000
    assert figures.auc > 0.95 and figures["detection_rate"] > 0.8
    assert detector.evaluate(crop_model, threshold=0, **folders).false_alarm_rate == 1
    assert figures.seen_in_training == 0


def test_seen_crops_are_left_out_of_each_side_that_has_others(crop_model, crop_folders):
    positives = [crop_folders / "train/pos", crop_folders / "test/pos"]
    negatives = sorted((crop_folders / "train/neg").iterdir())[:2]
    figures = detector.evaluate(crop_model, positives=positives, negatives=negatives)
    assert (figures.positives, figures.seen_left_out, figures.seen_in_training) == (24, 24, 26)


def test_two_models_are_compared_on_the_images_that_neither_saw(box_model, box_files):
    seen = np.array([fingerprint(read_annotations(box_files[1]).samples[0])], np.uint64)
    other = detector.Detector(replace(box_model.model, fingerprints=seen))
    figures = detector.evaluate(box_model, boxes=box_files[1], against=other)
    assert (figures.images, figures.against.images, figures.gained) == (7, 7, [])


def test_arrays_serve_as_folders_and_a_small_negative_is_one_window(crop_model):
    random = np.random.default_rng(7)
    positives = [scenes.crop(random) for _ in range(5)]
    negatives = [scenes.clutter(random, 32, 32) for _ in range(9)]
    figures = detector.evaluate(crop_model, positives=positives, negatives=negatives)
    assert (figures.positives, figures.negative_windows) == (5, 9)
    assert figures.auc > 0.9


@pytest.mark.parametrize(("border", "message"), [(6, "the margin is 6,6"), (20, "give `--margin`")])
def test_the_trained_margin_applies_only_to_crops_of_that_size(crop_model, caplog, border, message):
    caplog.set_level(logging.INFO)
    settings = replace(crop_model.model.settings, margin=(6.0, 6.0))
    model = detector.Detector(replace(crop_model.model, settings=settings))
    random, side = np.random.default_rng(7), 32 + 2 * border
    padding = ((border, border), (border, border), (0, 0))
    data = {
        "positives": [np.pad(scenes.crop(random), padding, "edge") for _ in range(3)],
        "negatives": [scenes.clutter(random, side, side)],
    }
    implied = detector.evaluate(model, **data)
    assert message in caplog.text
    assert implied == detector.evaluate(model, margin=6 if border == 6 else 0, **data)


def test_boxes(box_model, box_files):
    figures = detector.evaluate(box_model, boxes=box_files[1])
    assert (figures.images, figures.objects, set(figures.labels)) == (8, 16, {"target", "flag"})
    assert figures.ap50 > 0.8 and figures.ap50 >= figures.ap75
    assert json.loads(json.dumps(figures.to_dict(), allow_nan=False))["ap"] == figures.ap

    alone = detector.evaluate(box_model, boxes=box_files[1], labels="flag")
    assert alone.labels == {"flag": figures.labels["flag"]}
    assert alone.labels_left_out == ["target"]


def test_predictions_in_memory_count_the_labels_that_they_lack():
    images, box = [np.zeros((50, 50), np.uint8)] * 2, [[5.0, 5, 30, 30]]
    found = [
        detector.Detections(np.array(box), np.array([s]), np.array(["cat"])) for s in (0.3, 0.2)
    ]
    data = {"boxes": [{"cat": box}, {"cat": box, "dog": [[32, 32, 48, 48]]}], "images": images}
    figures = detector.evaluate(predictions=found, against=found[::-1], **data)
    assert (figures.ap50, figures.detected, figures.missed) == (0.5, 1, 2)
    assert [each["image"] for each in figures.gained + figures.lost] == ["image 0", "image 1"]
    assert detector.evaluate(predictions=found, threshold={"cat": 0.2}, **data).detected == 2
    with pytest.raises(SettingsError, match="a list of 2"):
        detector.evaluate(predictions=found[:1], **data)


def test_a_model_of_one_label_takes_the_name_in_the_annotations(crop_model, box_files):
    with pytest.raises(SettingsError, match="--label"):
        detector.evaluate(crop_model, boxes=box_files[1])
    assert detector.evaluate(crop_model, boxes=box_files[1], labels="target").ap50 > 0.8


def test_images_without_objects_give_only_false_alarms(box_model, tmp_path):
    boxes = scenes.write_coco(tmp_path, [(scenes.clutter(np.random.default_rng(0)), [], [])])
    outputs = {"plot": tmp_path / "plot.png", "report": tmp_path / "report.html"}
    figures = detector.evaluate(box_model, boxes=boxes, **outputs)
    assert (figures.objects, figures.ap50, figures.recall) == (0, None, None)
    assert Image.open(outputs["plot"]).width > 1000
    assert "0 objects in 1 image" in outputs["report"].read_text("utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"boxes": None}, "Give annotations"),
        ({"positives": "pos"}, "`positives` does not go with annotations"),
        ({"boxes": None, "positives": "a", "negatives": "b", "iou": 0.3}, "`iou` does not go"),
        ({"labels": "cat"}, "no label 'cat'"),
        ({"iou": 50}, "iou is 50"),
        ({"plot": "plot.txt"}, "end its name with .png"),
        ({"plot": "both.png", "report": "both.png"}, "Two outputs"),
    ],
)
def test_bad_arguments(box_model, box_files, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(DetectorError, match=message):
        detector.evaluate(box_model, **{"boxes": box_files[1]} | arguments)


def test_the_plot_shows_both_models_and_a_missing_one_is_named(box_model, box_files, tmp_path):
    detector.evaluate(box_model, boxes=box_files[1], against=box_model, plot=tmp_path / "a.svg")
    assert "against, all" in (tmp_path / "a.svg").read_text()
    with pytest.raises(detector.DetectorError, match="no model, file or folder"):
        detector.evaluate(box_model, boxes=box_files[1], against=tmp_path / "labels")
