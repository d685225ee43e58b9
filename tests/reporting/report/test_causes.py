import math

import numpy as np
import pytest
from msgspec import structs

import detector
from detector.datasets.detections import Detections
from detector.datasets.sample import Sample
from detector.evaluation.sets import EvaluationSet
from detector.evaluation.whole_images import Evaluator
from detector.model.refiner import Refiner
from detector.refinement.descent import pretrained_parameters
from detector.reporting.report.box_galleries import box_galleries
from detector.reporting.report.causes import ImageMistakes
from detector.reporting.report.folder_galleries import folder_galleries
from tests import scenes

TARGET = [20, 40, 62, 82]  # the only thing that is painted


def blocked(model):
    """With generators that prune every proposal."""
    templates = tuple(each.with_generator(threshold=math.inf) for each in model.model.templates)
    return detector.Detector(structs.replace(model.model, templates=templates))


def causes(cards, threshold=0.5, are_alarms=False):
    thresholds = dict.fromkeys(scenes.COLOURS, threshold)
    return [card.cause(thresholds) for card in cards if (card.score >= threshold) == are_alarms]


def galleries_of(model, folder, *marks):
    image = scenes.clutter(np.random.default_rng(0))
    scenes.paint(image, "target", TARGET)
    labels, boxes = zip(*marks, strict=True)
    source = EvaluationSet(boxes=scenes.write_coco(folder, [(image, boxes, labels)]), max_size=60)
    return box_galleries(source.score(model.with_threshold(0.5)))


@pytest.mark.parametrize(
    ("marks", "cause", "alarms"),
    [
        ([("target", TARGET), ("target", [100, 10, 106, 16])], "too small", []),
        ([("target", TARGET), ("target", [70, 5, 159, 115])], "too large", []),
        ([("target", TARGET), ("target", [100, 40, 142, 82])], "never found", []),
        ([("target", TARGET), ("target", [22, 42, 64, 84])], "suppressed", []),
        ([("target", [42, 40, 84, 82])], "badly placed", ["badly placed"]),
        ([("flag", TARGET)], "wrong label", ["on flag"]),
        ([("flag", [42, 40, 84, 82])], "never found", ["background"]),
        ([("target", [100, 40, 142, 82])], "never found", ["background"]),
    ],
)
def test_the_cause_of_a_miss(box_model, tmp_path, marks, cause, alarms):
    galleries = galleries_of(box_model, tmp_path, *marks)
    assert causes(galleries.misses) == [cause]
    assert causes(galleries.alarms, are_alarms=True) == alarms


def test_a_score_that_the_refiner_lowers_is_not_called_suppressed(box_model, tmp_path):
    doubter = Refiner(parameters=pretrained_parameters(False), usual_spread=0.0, penalty=1000.0)
    model = detector.Detector(structs.replace(box_model.model, refiners={"target": doubter}))
    assert causes(galleries_of(model, tmp_path, ("target", TARGET)).misses) == ["low score"]


def test_an_object_that_only_the_screen_turns_away(box_model, tmp_path):
    misses = galleries_of(blocked(box_model), tmp_path, ("target", TARGET)).misses
    assert causes(misses) == ["screened out"]


@pytest.mark.parametrize("kind", ["turned", "deep"])
def test_other_kinds_of_template_are_screened_out_too(request, kind, turned_files, box_files):
    model = blocked(request.getfixturevalue(f"{kind}_model")).with_threshold(0.5)
    source = EvaluationSet(boxes=(turned_files if kind == "turned" else box_files)[1])
    misses = box_galleries(source.score(model)).misses
    assert "screened out" in {card.cause(model.thresholds) for card in misses}


def judged_image(model, marks, *found):
    """Of targets, where these boxes were found with these scores."""
    evaluator = Evaluator(model, ("target",))
    boxes, scores = map(np.array, zip(*found, strict=True))
    pixels, labels = np.zeros((120, 160, 3), np.uint8), ("target",) * len(marks)
    sample = Sample(pixels, "image", (160, 120), np.array(marks, float), labels)
    detections = Detections(boxes.astype(float), scores, np.full(len(found), "target"))
    return ImageMistakes(evaluator, sample, evaluator.match_detections(detections, sample))


def test_a_neighbours_false_alarm_explains_no_miss(box_model):
    neighbour, duplicate, missed = [20, 40, 60, 80], [31, 40, 71, 80], [60, 40, 100, 80]
    image = judged_image(box_model, [neighbour, missed], (neighbour, 0.9), (duplicate, 0.8))
    assert causes([image.alarm(1)], are_alarms=True) == ["duplicate"]
    assert causes([image.miss(1)]) == ["never found"]


def test_the_cause_follows_the_threshold(box_model):
    card = judged_image(box_model, [TARGET], ([42, 40, 84, 82], 0.7), (TARGET, 0.3)).miss(0)
    assert [causes([card], each) for each in (0.3, 0.7, 0.8)] == [
        [],
        ["badly placed"],
        ["low score"],
    ]


def test_a_box_on_a_small_object_comes_before_its_size(box_model):
    card = judged_image(box_model, [[40, 40, 54, 54]], ([30, 30, 62, 62], 0.7)).miss(0)
    assert [causes([card], each) for each in (0.5, 0.8)] == [["badly placed"], ["too small"]]


def test_a_strict_overlap_is_not_blamed_on_the_screen(box_model, box_files):
    scored = EvaluationSet(boxes=box_files[1], iou=0.99).score(box_model)
    assert set(causes(box_galleries(scored).misses)) == {"badly placed"}


def test_the_causes_for_crops(crop_model):
    random = np.random.default_rng(0)
    empty = [scenes.clutter(random, 32, 32) for _ in range(2)]
    source = EvaluationSet(positives=[scenes.crop(random), empty[0]], negatives=empty[1:])
    model = blocked(crop_model).with_threshold(0.5)
    misses = folder_galleries(source.score(model)).misses
    found = {card.sample.name: card.cause(model.thresholds) for card in misses}
    assert found == {"image 0": "screened out", "image 1": "low score"}
