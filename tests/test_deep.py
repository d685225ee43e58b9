"""Deep features through the whole product, on a tiny network."""

import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace
from PIL import Image

import detector
from detector.detection.forward import forward
from detector.features.pyramid import Pyramid
from detector.geometry.overlap import best_iou
from detector.model.dense_head import DenseHead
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
    again = detector.train(boxes=box_files[0], backbone=tiny_backbone, effort="quick", jobs=1)
    assert len(runs) == 1  # for both labels; training found its maps in the cache
    scenes.assert_same(again.detect(IMAGE, 0), deep_model.detect(IMAGE, 0))


def test_the_model_holds_its_network(box_files, tmp_path):
    network = Path(write_network(tmp_path / "own.onnx", seed=1))
    model = detector.train(boxes=box_files[0], backbone=network, effort="quick")
    model.save(tmp_path / "model.npz")
    network.unlink()
    program = "import sys, detector; print(len(detector.load(sys.argv[1]).detect(sys.argv[2])))"
    Image.fromarray(IMAGE).save(tmp_path / "a.png")
    command = [sys.executable, "-c", program, tmp_path / "model.npz", tmp_path / "a.png"]
    assert subprocess.check_output(command, text=True).split() == ["2"]


def test_labels_share_their_proposals_and_support_vectors(deep_model, tmp_path, monkeypatch):
    deep_model.save(tmp_path / "model.npz")
    templates, scans, scan = (
        detector.load(tmp_path / "model.npz").model.templates,
        [],
        DenseHead.scan,
    )
    monkeypatch.setattr(DenseHead, "scan", lambda *arguments: scans.append(1) or scan(*arguments))
    together = forward(Pyramid(IMAGE), templates)
    assert len(scans) == 1
    assert templates[0].classifier.vectors is templates[1].classifier.vectors
    for template, found in zip(templates, together, strict=True):
        [alone] = forward(Pyramid(IMAGE), [template])
        assert len(found) and alone.scores == pytest.approx(found.scores)


def test_a_large_image_is_tiled_and_a_region_of_it_is_all_that_the_network_sees(
    deep_model, monkeypatch
):
    large, shapes, run = np.tile(IMAGE, (5, 5, 1)), [], Backbone.run
    assert deep_model.detect(large).counts() == {"target": 25, "flag": 25}
    monkeypatch.setattr(Backbone, "run", lambda own, x: shapes.append(x.size) or run(own, x))
    deep_model.detect(large)
    assert len(deep_model.detect(large, region=(0, 0, *IMAGE.shape[1::-1]))) == 2
    assert shapes[1] < shapes[0] / 8


def test_rotated_annotations_give_angles(turned_files, tiny_backbone):
    model = detector.train(boxes=turned_files[0], backbone=tiny_backbone, effort="quick")
    figures = detector.evaluate(model, boxes=turned_files[1])
    assert figures.oriented_ap50 > 0.9
    assert figures.median_angle_error < 5


def test_labels_that_are_mirror_images_stay_apart(tmp_path, tiny_backbone):
    random, drawn = np.random.default_rng(0), []
    for is_left in [False, True] * 16:
        image, box = scenes.scene(random, ["flag"], 96, 96)
        mirrored = image[:, ::-1], np.abs((96, 0, 96, 0) - box[:, [2, 1, 0, 3]]), ["left"]
        drawn.append(mirrored if is_left else (image, box, ["right"]))
    model = scenes.trained_on(tmp_path, drawn[:24], backbone=tiny_backbone, effort="quick")
    assert [model.detect(image).labels[:1].tolist() for image, _, _ in drawn[24:]] == [
        labels for _, _, labels in drawn[24:]
    ]


@pytest.mark.parametrize("classifier", ["linear", "fisher"])
def test_a_linear_classifier_works_on_a_network(box_files, tiny_backbone, classifier):
    settings = {"backbone": tiny_backbone, "classifier": classifier, "effort": "quick"}
    model = detector.train(boxes=box_files[0], **settings)
    assert model.detect(IMAGE).counts() == {"target": 1, "flag": 1}


def test_a_template_without_its_network_is_damaged(deep_model, tmp_path):
    generator = deep_model.model.templates[0].generator
    generator = replace(generator, window=replace(generator.window, network=None))
    scenes.with_templates(deep_model, generator=generator).save(tmp_path / "model.npz")
    with pytest.raises(detector.DetectorError, match="damaged"):
        detector.load(tmp_path / "model.npz")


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
    model = detector.train(
        boxes=sources, features="deep", backbone=tiny_backbone, partial=True, effort="quick"
    )
    image, boxes = scenes.scene(random, ("flag", "target", "target"), width=240)
    found = model.detect(image)
    assert found.counts() == {"target": 2, "flag": 1}
    assert best_iou(boxes, found.boxes).min() > 0.5


def test_from_crops(crop_folders, tiny_backbone):
    model = detector.train(
        *(crop_folders / "train" / k for k in ("pos", "neg")),
        features="deep",
        backbone=tiny_backbone,
        effort="quick",
    )
    image, boxes = scenes.scene(np.random.default_rng(3))
    assert model.detect(image).boxes[0] == pytest.approx(boxes[0], abs=7)
    figures = detector.evaluate(
        model, positives=crop_folders / "test/pos", negatives=crop_folders / "test/neg"
    )
    assert figures.auc > 0.98


def test_a_backbone_without_deep_features_is_refused_at_once():
    with pytest.raises(detector.DetectorError, match="Add `deep`"):
        detector.train(boxes="not read", features="hog", backbone="a.onnx")
