import cv2
import numpy as np
import pytest

import detector
from detector.training.selection import is_better
from tests import scenes


def test_a_label_in_one_image_is_trained_untuned(tmp_path, caplog):
    image, boxes = scenes.scene(np.random.default_rng(0), ["target"] * 6, width=400)
    assert scenes.trained_on(tmp_path, [(image, boxes, ["target"] * 6)], tune=True).labels == (
        "target",
    )
    assert "target is not tuned" in caplog.text


@pytest.mark.parametrize("classifier", ["gaussian", "linear"])
def test_mirror_images_of_each_other_are_learned_unmirrored(tmp_path, classifier):
    random, drawn = np.random.default_rng(0), []
    for side in [0, 1] * 12:  # or the image's edge would tell them apart
        (right, box), (left, _) = (scenes.scene(random, ["flag"], 80, 80) for _ in range(2))
        halves = [left[:, ::-1], right] if side else [right, left[:, ::-1]]
        drawn.append((np.hstack(halves), box + side * np.array([80, 0, 80, 0]), ["right"]))
    model = scenes.trained_on(tmp_path, drawn, classifier=classifier)
    assert not model.model.templates[0].mirrored


@pytest.mark.parametrize("objects", [5, 30, 300])
def test_chance_alone_seldom_makes_a_recipe_better(objects):
    random = np.random.default_rng(0)
    assert np.mean([is_better(*random.random((2, objects))) for _ in range(1000)]) < 0.08


@pytest.mark.parametrize(("gain", "expected"), [(-0.1, False), (0.005, False), (0.05, True)])
def test_a_steady_gain_must_also_be_worth_having(gain, expected):
    merits = np.random.default_rng(0).random(100) * 0.9
    assert is_better(merits + gain, merits) is expected


def test_objects_of_an_unusual_size_are_found_at_their_own_size(tmp_path):
    model = scenes.trained_on(tmp_path, scenes.targets(24, sizes=(40, 42)))
    for image, [box], _ in scenes.targets(4, seed=1, sizes=(50, 51)):
        assert model.detect(image).boxes[0] == pytest.approx(box, abs=2)


def test_the_default_recipe_stays_where_no_other_gains(box_files):
    [template] = detector.train(
        boxes=box_files[0], labels="target", effort="thorough"
    ).model.templates
    assert (template.mirrored, template.window.features) == (True, ("colour", "hog"))


def test_a_tuned_cost_and_gamma_are_saved(box_files, tmp_path, caplog):
    with caplog.at_level("INFO", "detector"):
        model = detector.train(boxes=box_files[0], labels="flag", classifier="gaussian", tune=True)
    model.save(tmp_path / "model.npz")
    [template] = detector.load(tmp_path / "model.npz").model.templates
    assert f"tuning chose cost {template.cost:g} and gamma {template.gamma:g}." in caplog.text


def hued(random, hue):
    """Crops that differ in nothing else."""
    grey = scenes.as_grey(scenes.clutter(random, 32, 32))
    return cv2.cvtColor(
        np.dstack([grey, *np.full((2, 32, 32), [[[hue]], [[128]]], np.uint8)]), cv2.COLOR_YCrCb2RGB
    )


def test_crops_choose_colour_where_only_colour_tells():
    random = np.random.default_rng(0)
    red, green = ([hued(random, hue) for _ in range(40)] for hue in (160, 100))
    assert detector.train(red, green, rounds=0).model.needs_colour


def test_a_model_needs_colour_only_while_it_keeps_a_label_that_does():
    random = np.random.default_rng(0)
    crops = [[hued(random, hue) for _ in range(40)] for hue in (160, 100)]
    old = detector.train(*crops, labels="red", rounds=0)
    for label, needs_colour in (("red", False), ("round", True)):
        new = detector.train(*crops, labels=label, features="hog", rounds=0, start_from=old)
        assert new.model.needs_colour == needs_colour


def test_crops_never_choose_colour_that_only_one_side_has(crop_model):
    random = np.random.default_rng(0)
    red, grey = ([hued(random, hue) for _ in range(40)] for hue in (160, 128))
    assert not detector.train(red, grey, rounds=0).model.needs_colour
    assert not crop_model.model.needs_colour  # nor where shape is enough
