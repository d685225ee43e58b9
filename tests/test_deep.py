"""Deep features through the whole product, on a tiny network."""

import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace

import detector
from detector.geometry.overlap import best_iou
from detector.networks.backbone import Backbone
from detector.reporting.description import describe
from detector.reporting.glyphs import draw_model
from tests import scenes
from tests.networks.helpers import write_network

IMAGE = scenes.scene(np.random.default_rng(11), ("target", "flag"))[0]


def test_it_finds_each_label_and_reaches_every_report(deep_model, box_files, tmp_path):
    figures = detector.evaluate(deep_model, boxes=box_files[1], report=tmp_path / "r.html", iou=0.9)
    assert figures.ap50 > 0.95
    assert figures.ap75 > 0.6
    assert "badly placed" in (tmp_path / "r.html").read_text(encoding="utf-8")
    assert describe(deep_model.model)["templates"][0]["backbone"].endswith("tiny.onnx")
    draw_model(deep_model.model, tmp_path / "model.png")


def test_saving_threads_and_thresholds_change_nothing(deep_model, tmp_path):
    expected = deep_model.detect(IMAGE, 0, jobs=1)
    deep_model.save(tmp_path / "model.npz")
    for model in (detector.load(tmp_path / "model.npz"), pickle.loads(pickle.dumps(deep_model))):
        scenes.assert_same(model.detect(IMAGE, 0, jobs=2), expected)
    scenes.assert_same(deep_model.detect(IMAGE, 0.5), expected[expected.scores >= 0.5])
    assert not len(deep_model.detect(IMAGE, min_size=100))


def test_the_network_runs_once_on_an_image(
    deep_model, box_files, tiny_backbone, tmp_path, monkeypatch
):
    runs, run = [], Backbone.run
    monkeypatch.setattr(Backbone, "run", lambda *arguments: runs.append(1) or run(*arguments))
    deep_model.save(tmp_path / "model.npz")
    detector.load(tmp_path / "model.npz").detect(IMAGE)
    again = detector.train(boxes=box_files[0], features="deep", backbone=tiny_backbone, jobs=1)
    assert len(runs) == 1  # for both labels; training found its maps in the cache
    scenes.assert_same(again.detect(IMAGE, 0), deep_model.detect(IMAGE, 0))


def test_other_weights_are_refused_and_moved_ones_are_found(
    deep_model, tiny_backbone, tmp_path, monkeypatch
):
    monkeypatch.setenv("DETECTOR_BACKBONE", write_network(tmp_path / "other.onnx", seed=1))
    with pytest.raises(detector.DetectorError, match="other weights"):
        deep_model.detect(IMAGE)
    monkeypatch.setenv(
        "DETECTOR_BACKBONE", str(shutil.copy(tiny_backbone, tmp_path / "moved.onnx"))
    )
    assert len(deep_model.detect(IMAGE)) == 2


def test_a_template_without_its_network_is_damaged(deep_model, tmp_path):
    generator = deep_model.model.templates[0].generator
    generator = replace(generator, window=replace(generator.window, network=None))
    scenes.with_templates(deep_model, generator=generator).save(tmp_path / "model.npz")
    with pytest.raises(detector.DetectorError, match="damaged"):
        detector.load(tmp_path / "model.npz")


def test_beside_hog_each_label_keeps_what_is_better(box_files, tiny_backbone, caplog):
    with caplog.at_level("INFO", "detector"):
        model = detector.train(
            boxes=box_files[0], features="HOG, deep", backbone=Path(tiny_backbone)
        )
    assert caplog.text.count("Held-out mAP: HOG") == 2
    assert not model.model.has_network  # HOG is perfect, and quicker
    assert detector.evaluate(model, boxes=box_files[1]).ap50 > 0.99


def test_a_label_may_use_both(deep_model, box_model, box_files):
    templates = box_model.model.templates + deep_model.model.templates
    figures = detector.evaluate(
        detector.Detector(replace(deep_model.model, templates=templates)), boxes=box_files[1]
    )
    assert figures.ap50 > 0.99
    assert figures.precision > 0.9


def test_partial_marks_and_sources_that_lack_a_label(tmp_path, tiny_backbone):
    random = np.random.default_rng(5)
    drawn = [scenes.scene(random, ("target", "flag", "target"), width=240) for _ in range(16)]
    sources = [
        scenes.write_coco(tmp_path / label, [(image, boxes[[k]], [label]) for image, boxes in part])
        for k, label, part in ((0, "target", drawn[:8]), (1, "flag", drawn[8:]))
    ]
    model = detector.train(boxes=sources, features="deep", backbone=tiny_backbone, partial=True)
    image, boxes = scenes.scene(random, ("flag", "target", "target"), width=240)
    found = model.detect(image)
    assert found.counts() == {"target": 2, "flag": 1}
    assert best_iou(boxes, found.boxes).min() > 0.5


def test_from_crops(crop_folders, tiny_backbone):
    model = detector.train(
        *(crop_folders / "train" / k for k in ("pos", "neg")),
        features="deep",
        backbone=tiny_backbone,
    )
    image, boxes = scenes.scene(np.random.default_rng(3))
    assert model.detect(image).boxes[0] == pytest.approx(boxes[0], abs=7)
    figures = detector.evaluate(
        model, positives=crop_folders / "test/pos", negatives=crop_folders / "test/neg"
    )
    assert figures.auc > 0.98


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"features": "deep", "rotation": "any"}, "Rotation does not"),
        ({"backbone": "a.onnx"}, "Add `--f"),
    ],
)
def test_what_does_not_go_together_is_refused_at_once(settings, cause):
    with pytest.raises(detector.DetectorError, match=cause):
        detector.train(boxes="not read", **settings)
