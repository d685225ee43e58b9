"""Objects at any angle, from each kind of input to each kind of output."""

import numpy as np
import pytest

import detector
from detector.detection.forward import propose
from detector.features import bands, hog
from detector.features.pyramid import Pyramid
from detector.geometry.overlap import iou
from detector.geometry.rotated import enclosing_boxes, wrap_angles
from tests import parts, scenes


def turns_away(model, made, label="key"):
    """From the truth, for the best detection in each image, which must be the only one."""
    turns = []
    for image, boxes, labels in made:
        found, truth = model.detect(image), boxes[[labels.index(label)]]
        found = found[found.labels == label]
        assert len(found) == 1
        assert iou(found.boxes, enclosing_boxes(truth)) > 0.6
        turns.append(found.angles[0] - truth[0, 4])
    return np.array(turns)


def spread(turns, period=360):
    """How far the turns lie from the first, at most."""
    return np.abs(wrap_angles(turns - turns[0], period)).max()


def test_turned_boxes_teach_the_angle_and_the_head(turned_model, turned_files):
    made = parts.scenes(1, 10, ("key", "plate"))
    assert [each.generator.orientations.period for each in turned_model.model.templates] == [
        360,
        180,
    ]
    assert spread(turns_away(turned_model, made)) < 8
    assert np.abs(wrap_angles(turns_away(turned_model, made, "plate"), 180)).max() < 4
    figures = detector.evaluate(turned_model, boxes=turned_files[1])
    assert min(figures.ap50, figures.oriented_ap50, figures.oriented_ap75) > 0.95
    assert 0 < figures.median_angle_error < 2


def test_a_square_part_is_reported_within_an_eighth_of_a_turn(tmp_path):
    boxes = parts.write_csv(tmp_path, parts.scenes(0, 16, ("nut",)))
    model, made = detector.train(boxes=boxes, rotation="any"), parts.scenes(1, 8, ("nut",))
    assert np.abs(wrap_angles(turns_away(model, made, "nut"), 90)).max() < 5
    assert max(abs(model.detect(image).angles[0]) for image, _, _ in made) <= 45


def test_upright_examples_give_the_turn_from_their_pose(tmp_path):
    boxes = parts.write_csv(tmp_path, parts.scenes(0, 20, most_degrees=0), upright=True)
    model = detector.train(boxes=boxes, rotation="any")
    assert np.abs(wrap_angles(turns_away(model, parts.scenes(1, 10)))).max() < 6
    limited = detector.train(boxes=boxes, rotation=30)
    assert np.abs(turns_away(limited, parts.scenes(1, 8, most_degrees=28))).max() < 6
    assert max(map(abs, limited.model.templates[0].generator.orientations.angles)) < 30


def test_crops_are_found_at_any_angle():
    random, crops = np.random.default_rng(0), []
    for _ in range(40):
        crops.append(scenes.clutter(random, 84, 48))
        parts.paint(crops[-1], "key", np.array([42.0, 24]), 0)
    background = [scenes.clutter(random) for _ in range(16)]
    model = detector.train(crops, background, labels="key", margin=12, rotation="any")
    assert np.abs(wrap_angles(turns_away(model, parts.scenes(1, 10)))).max() < 8
    assert detector.evaluate(model, positives=crops, negatives=background[:2]).auc > 0.99


def test_upright_boxes_around_turned_objects_leave_the_angle_to_be_found(tmp_path):
    boxes = parts.write_csv(tmp_path, parts.scenes(0, 40), upright=True)
    assert spread(turns_away(detector.train(boxes=boxes, rotation="any"), parts.scenes(1, 10))) < 15
    upright = detector.train(boxes=boxes, features="hog", rotation="none", effort="quick")
    assert upright.detect(parts.scenes(1, 1)[0][0]).angles is None


def test_threads_bands_thresholds_and_saving_change_nothing(turned_model, tmp_path, monkeypatch):
    image = np.vstack([each[0] for each in parts.scenes(2, 4, ("key", "plate"))])
    expected = turned_model.detect(image, 0, jobs=1)
    turned_model.save(tmp_path / "model.npz")
    monkeypatch.setattr(bands, "BAND_PIXELS", 3000)
    found = detector.load(tmp_path / "model.npz").detect(image, 0, jobs=2)
    scenes.assert_same(found, expected)
    assert np.array_equal(found.turned_boxes, expected.turned_boxes)
    scenes.assert_same(turned_model.detect(image, 0.5), expected[expected.scores >= 0.5])
    assert turned_model.detect(np.zeros((50, 50), np.uint8)).turned_boxes.shape == (0, 5)


@pytest.mark.parametrize(
    ("typed", "degrees"), [("None", 0), ("ANY", 180), ("±30°", 30), (12.5, 12.5)]
)
def test_the_setting_as_people_type_it(typed, degrees):
    assert detector.config.make_settings(rotation=typed).rotation == degrees


@pytest.mark.parametrize(
    "settings", [{"rotation": "left"}, {"rotation": 181}, {"rotation": 9, "features": "pixels"}]
)
def test_what_cannot_turn_is_refused(turned_files, settings):
    with pytest.raises(detector.DetectorError, match=r"(?i)rotation"):
        detector.train(boxes=turned_files[0], **settings)


def test_no_filter_takes_plain_background_for_an_object(turned_model):
    """Faint noise shows the pixel grid, which does not turn with a filter."""
    noise = np.random.default_rng(0).integers(100, 102, (160, 160, 3), np.uint8)
    for template in turned_model.model.templates:
        [weights] = template.window.grids(template.generator.linear.weights).values()
        patterns = weights[..., :28] @ hog.EXTRACTOR.grid_patterns().T
        assert np.abs(patterns).max() < 2 < weights.std()  # only rounding is left
        [batch] = propose(Pyramid(noise), [template.exhaustive()])
        assert batch[0].decisions.max() < 0
