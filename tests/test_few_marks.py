"""Learning from what the user has: one box, some of the boxes, several sources, an old model."""

import io
import json
import re
import threading

import numpy as np
import pytest
from PIL import Image

import detector
from detector.datasets.annotations import read_annotations
from detector.geometry.boxes import centres
from detector.geometry.overlap import best_iou
from tests import scenes

IMAGE, BOXES = scenes.scene(np.random.default_rng(11), ("target", "flag"))


def crowds(seed, count):
    random = np.random.default_rng(seed)
    return zip(
        *(scenes.scene(random, ["target"] * 6, width=400) for _ in range(count)), strict=True
    )


def test_one_box_in_memory_is_enough():
    model = detector.train(images=[IMAGE], boxes=[BOXES[0]], labels="target")
    image, boxes = scenes.scene(np.random.default_rng(2), sizes=(40, 46))
    assert model.labels == ("target",)
    assert best_iou(boxes, model.detect(image, 0).boxes[:1]) > 0.6


def test_unmarked_objects_are_not_learned_as_background():
    (images, boxes), (others, truth) = crowds(0, 5), crowds(1, 4)
    marks = {"images": images, "boxes": [each[:1] for each in boxes]}
    ours, plain = (
        detector.evaluate(detector.train(**marks, partial=each), images=others, boxes=truth)
        for each in (True, False)
    )
    assert ours.ap50 > 0.95
    assert ours.recall > max(0.9, plain.recall + 0.3)


def test_without_the_flag_it_warns_of_unmarked_objects(caplog):
    images, boxes = crowds(0, 5)
    detector.train(images=images, boxes=[each[:1] for each in boxes], effort="quick")
    [(x, y), *_] = re.findall(r"at (\d+),(\d+) in ", caplog.text)
    assert "`--partial`" in caplog.text
    unmarked = np.concatenate([each[1:] for each in boxes])
    assert np.abs(centres(unmarked) - (int(x), int(y))).max(axis=1).min() < 6


def test_poor_results_alone_are_not_blamed_on_unmarked_objects(caplog):
    random = np.random.default_rng(0)
    images = [scenes.clutter(random) for _ in range(8)]
    detector.train(images=images, boxes=[[(40, 40, 80, 80)]] * 8, effort="quick")
    assert "are poor" in caplog.text
    assert "--partial" not in caplog.text


def test_an_image_may_be_partial_and_its_rejections_are_background(tmp_path):
    random = np.random.default_rng(0)
    drawn = [scenes.scene(random, ["target"] * 3, width=240) for _ in range(6)]
    for image, boxes in drawn:  # the third is a target in other colours
        x1, y1, x2, y2 = boxes[2].astype(int)
        image[y1:y2, x1:x2] = image[y1:y2, x1:x2, ::-1].copy()
    path = scenes.write_coco(tmp_path, [(image, boxes[:1], ["target"]) for image, boxes in drawn])
    content = json.loads(path.read_text())
    for entry, (_, (_, _, (x1, y1, x2, y2))) in zip(content["images"], drawn, strict=True):
        entry |= {"partial": True, "rejected": [[x1, y1, x2 - x1, y2 - y1]]}
    path.write_text(json.dumps(content))
    assert read_annotations(path).samples[0].rejected.tolist() == drawn[0][1][2:].tolist()
    model = detector.train(boxes=path)
    for image, boxes in drawn:
        assert (best_iou(boxes, model.detect(image).boxes) > 0.5).tolist() == [True, True, False]


def test_a_source_vouches_only_for_its_own_labels(tmp_path, box_files):
    random = np.random.default_rng(5)
    drawn = [scenes.scene(random, ("target", "flag")) for _ in range(30)]
    old = scenes.write_coco(tmp_path, [(image, boxes[:1], ["target"]) for image, boxes in drawn])
    model = detector.train(boxes=[old, box_files[0]], effort="quick")
    assert [each.training_objects for each in model.model.held_out] == [46, 16]
    figures = detector.evaluate(model, boxes=[old, box_files[1]]).labels["flag"]
    assert (figures.objects, figures.recall, figures.false_alarms) == (8, 1, 0)


def test_starting_from_a_model_keeps_its_other_labels_as_they_are(box_model):
    images, boxes = crowds(0, 2)
    marks = [{"ring": each} for each in boxes]
    added = detector.train(images=images, boxes=marks, start_from=box_model, effort="quick")
    again = detector.train(images=images, boxes=boxes, labels="target", start_from=added, rounds=0)
    assert added.labels == ("target", "flag", "ring")
    assert again.labels == ("flag", "ring", "target")
    before, after = (each.detect(IMAGE) for each in (box_model, again))
    scenes.assert_same(after[after.labels == "flag"], before[before.labels == "flag"])


def test_against_lists_what_is_gained_and_lost(box_model):
    new, old = (box_model.with_threshold({label: 1}) for label in ("flag", "target"))
    truth = {"target": BOXES[:1], "flag": BOXES[1:]}
    figures = detector.evaluate(new, images=[IMAGE], boxes=[truth], against=old)
    assert [each["label"] for each in figures.gained + figures.lost] == ["target", "flag"]
    assert figures.gained[0]["x1"] == BOXES[0, 0]
    assert figures.to_dict()["against"]["labels"]["target"]["missed"] == 1


def test_progress_is_heard_and_cancelling_stops_the_work(box_files):
    heard, cancel = [], threading.Event()

    def progress(stage, done, total):
        heard.append((stage, done, total))
        if stage == "Cutting examples" and done == 3:
            cancel.set()

    with pytest.raises(detector.Cancelled):
        detector.train(boxes=box_files[0], progress=progress, cancel=cancel)
    assert ("Checking images", 16, 16) in heard
    assert heard[-1] == ("Cutting examples", 3, 16)


def test_bytes_batches_and_what_detections_can_do(box_model):
    Image.fromarray(IMAGE).save(stream := io.BytesIO(), "PNG")
    expected = box_model.detect(IMAGE)
    first, blank, last = box_model.detect_batch(iter([stream.getvalue(), IMAGE * 0, IMAGE]))
    scenes.assert_same(first, expected)
    scenes.assert_same(last, expected)
    assert (first.counts(), blank.counts()["flag"]) == ({"target": 1, "flag": 1}, 0)
    record = json.loads(json.dumps(first.records()))[0]
    assert list(record.values()) == [first.labels[0], first.scores[0], *first.boxes[0]]
    assert np.array_equal(blank.draw(IMAGE), IMAGE)
    assert (first.draw(stream.getvalue()) != IMAGE).any()


@pytest.mark.parametrize(
    "call",
    [
        lambda model: model.detect(None),
        lambda model: model.detect(b"junk"),
        lambda model: model.detect(IMAGE, threshold="high"),
        lambda model: model.detect(IMAGE, min_size=[3]),
        lambda model: model.detect(IMAGE, jobs="2"),
        lambda model: model.detect_batch("a.png"),
        lambda model: model.save(None),
        lambda model: detector.load(3),
        lambda model: detector.train(boxes=3),
        lambda model: detector.train(boxes="a", config=3),
        lambda model: detector.train(boxes="a", progress=True),
        lambda model: detector.train(boxes=[BOXES]),
        lambda model: detector.train(images=[IMAGE], boxes=[[[1, 2, 3]]]),
        lambda model: detector.train(images=[IMAGE], boxes=[[[9, 9, 1, 1]]]),
        lambda model: detector.evaluate(None, boxes="a"),
        lambda model: detector.evaluate(model, images=[IMAGE], boxes=[{"flag": BOXES}], iou=None),
        lambda model: detector.choose_threshold(model, recall="most"),
    ],
)
def test_a_wrong_argument_is_a_detector_error(box_model, call):
    with pytest.raises(detector.DetectorError):
        call(box_model)
