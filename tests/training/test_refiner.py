import numpy as np
import pytest
from msgspec.structs import replace

import detector
from detector.geometry.overlap import best_iou
from detector.model.refiner import Refiner
from detector.training import refiner as training
from tests import scenes


def ovals(seed, count):
    """Scenes of two targets, whose shapes vary too much for a window's box."""
    random, drawn = np.random.default_rng(seed), []
    for _ in range(count):
        image, corners = scenes.clutter(random, 200, 100), random.integers(10, 30, (2, 2))
        corners[1, 0] += 100
        boxes = np.hstack([corners, corners + random.integers(30, 60, (2, 2))])
        for box in boxes:
            scenes.paint(image, "target", box)
        drawn.append((image, boxes, ["target"] * 2))
    return drawn


@pytest.fixture(scope="module")
def refined_model(tmp_path_factory):
    """From thirty boxes."""
    return scenes.trained_on(tmp_path_factory.mktemp("ovals"), ovals(0, 15))


def test_thirty_boxes_make_new_boxes_tighter(refined_model):
    plain = detector.Detector(replace(refined_model.model, refiners={}))
    before, after = (
        np.mean([best_iou(boxes, model.detect(image).boxes) for image, boxes, _ in ovals(1, 15)])
        for model in (plain, refined_model)
    )
    assert 1 - after < 0.8 * (1 - before)


def test_thresholds_threads_and_saving_change_nothing(refined_model, tmp_path):
    image = np.vstack([each[0] for each in ovals(2, 10)])
    everything = refined_model.detect(image, 0, jobs=1)
    refined_model.save(tmp_path / "model.npz")
    loaded = detector.load(tmp_path / "model.npz")
    for threshold in (0, 0.01, 0.1, *np.quantile(everything.scores[:20], [0.2, 0.5, 0.9])):
        found = loaded.detect(image, threshold, jobs=2)
        scenes.assert_same(found, everything[everything.scores >= threshold])


def test_only_boxes_that_reach_the_threshold_are_refined(refined_model, monkeypatch):
    refine, counts = Refiner.refine, []
    monkeypatch.setattr(Refiner, "refine", lambda *a: counts.append(len(a[-1])) or refine(*a))
    [(image, _, _)] = ovals(3, 1)
    assert len(refined_model.detect(image)) == 2 == sum(counts)
    assert len(refined_model.detect(image, 0)) > 2


def test_a_refiner_that_makes_held_out_boxes_worse_is_dropped(tmp_path, monkeypatch):
    def ruin(parameters, *_):
        return np.append(np.arange(12, dtype=np.float32), 0 * parameters[12:])

    monkeypatch.setattr(training, "descend", ruin)
    assert not scenes.trained_on(tmp_path, ovals(0, 15), effort="quick").model.refiners


def test_a_kept_label_keeps_its_refiner_and_a_retrained_one_does_not(refined_model, tmp_path):
    [(image, boxes, _)] = ovals(4, 1)
    for label, expected in (("other", ["target"]), ("target", [])):
        new = scenes.trained_on(tmp_path, [(image, boxes, [label] * 2)], start_from=refined_model)
        assert list(new.model.refiners) == expected


@pytest.mark.parametrize(
    "change", [{"is_rotated": True}, {"parameters": np.zeros(9, np.float32)}], ids=["angle", "size"]
)
def test_a_refiner_that_does_not_fit_is_refused(refined_model, tmp_path, change):
    refiners = {"target": replace(refined_model.model.refiners["target"], **change)}
    detector.Detector(replace(refined_model.model, refiners=refiners)).save(tmp_path / "model.npz")
    with pytest.raises(detector.DetectorError, match="damaged"):
        detector.load(tmp_path / "model.npz")
