from pathlib import Path

from msgspec.structs import replace
from PIL import Image

import detector
from tests.cli.helpers import save


def test_text_and_json_describe_the_model(run, box_model, box_model_file):
    facts, text = run("inspect", box_model_file, "--json").json, run("inspect", box_model_file).out
    assert (tuple(facts["labels"]), facts["threshold"]) == (box_model.labels, box_model.threshold)
    assert (facts["trained_from"], facts["training_images"]) == ("boxes", 16)
    assert [each["label"] for each in facts["held_out"]] == facts["labels"]
    for described, template in zip(facts["templates"], box_model.model.templates, strict=True):
        assert described["support_vectors"] == template.support_vectors
        assert "{}×{}".format(*described["window"]) in text
    assert "held-out" in text and "seed=0" in text


def test_the_picture_has_a_row_for_each_template(run, relabelled, crop_model_file):
    run("inspect", relabelled("$\\oops$", "写真"), "--picture", "two.png")
    run("inspect", crop_model_file, "--picture", "one.png")
    assert Image.open("two.png").height > 1.5 * Image.open("one.png").height
    assert ".png" in run("inspect", crop_model_file, "--picture", "notes.txt", status=1).err


def test_the_picture_replaces_no_photograph(run, crop_model_file, picture):
    original = save(picture, "a.png").read_bytes()
    assert "exists" in run("inspect", crop_model_file, "--picture", "a.png", status=1).err
    assert Path("a.png").read_bytes() == original


def test_a_model_without_scenes_has_no_rate_per_image(run, crop_model, box_model_file):
    held_out = tuple(replace(each, images=0) for each in crop_model.model.held_out)
    detector.Detector(replace(crop_model.model, held_out=held_out)).save("crops.npz")
    text = run("inspect", "crops.npz").out
    assert "false alarms/window" in text and "AP50" in text and "/image" not in text
    text = run("inspect", box_model_file).out
    assert "false alarms/image" in text and "of the images are exact" in text
