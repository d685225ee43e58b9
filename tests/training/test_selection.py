import cv2
import numpy as np
import pytest

import detector
from detector.features.placed import place
from detector.features.pyramid import Pyramid
from detector.training.examples import extract_examples
from detector.training.fit import Recipe, fit_template
from detector.training.inputs import from_boxes
from detector.training.selection import _attempts
from detector.training.train import collect_examples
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


def test_a_size_prior_tells_apart_what_only_size_can(tmp_path):
    random, drawn = np.random.default_rng(0), []
    for _ in range(24):
        (usual, box), (other, _) = (
            scenes.scene(random, width=80, height=80, sizes=sizes) for sizes in ((40, 43), (53, 56))
        )
        drawn.append((np.hstack([usual, other]), box, ["target"]))
    model = scenes.trained_on(tmp_path, drawn, rounds=0)
    model.save(tmp_path / "model.npz")
    prior = detector.load(tmp_path / "model.npz").model.templates[0].size_prior
    assert prior.width == pytest.approx(41, abs=1)
    image = drawn[0][0]
    scores = [
        found.scores[found.boxes[:, 0] > 70][0]
        for found in (model.detect(image, 0), model.detect(image, 0, 30))
    ]
    assert scores[0] < scores[1]  # a given size sets the prior aside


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


def test_quarter_turns_are_tried_only_where_they_look_like_objects(box_files):
    settings = detector.Settings(rounds=0)
    data = from_boxes(box_files[0], None, None, None, [], settings, False)
    tried = {
        cache.spec.label: [
            each.result.recipe for each in _attempts(cache, Recipe.default(cache), data)
        ]
        for cache in collect_examples(data, settings)
    }
    assert [each.quarter_turns for each in tried["target"]].count(True) == 1
    assert not any(each.quarter_turns for each in tried["flag"])


def test_a_recipe_with_quarter_turns_finds_a_way_round_that_it_never_saw(box_files):
    settings = detector.Settings()
    data = from_boxes(box_files[0], None, None, None, ["flag"], settings, False)
    [cache] = extract_examples(data, settings)
    image, [box] = scenes.scene(np.random.default_rng(9), ["flag"], 80, 80)
    downwards = place(
        Pyramid(image.swapaxes(0, 1).copy()), cache.spec.window, box[None, [1, 0, 3, 2]]
    )
    without, with_them = (
        fit_template(cache, Recipe.default(cache)._replace(quarter_turns=each)).classifier.decide(
            downwards
        )
        for each in (False, True)
    )
    assert with_them > max(0.5, without + 0.3)
