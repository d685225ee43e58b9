"""Each cause is true: a test does what its advice says, and the mistake goes."""

import math

import cv2
import numpy as np
import pytest
from msgspec import structs

import detector
from detector.datasets.detections import Detections
from detector.evaluation.predictions import Predictions
from detector.evaluation.sets import EvaluationSet
from detector.model.refiner import Refiner
from detector.refinement.descent import pretrained_parameters
from detector.reporting.report.box_galleries import box_galleries
from detector.reporting.report.folder_galleries import folder_galleries
from tests import scenes

TARGET = [20, 40, 62, 82]
THRESHOLDS = dict.fromkeys(scenes.COLOURS, 0.5)


def blocked(model):
    """With generators that prune every proposal."""
    templates = tuple(each.with_generator(threshold=math.inf) for each in model.model.templates)
    return detector.Detector(structs.replace(model.model, templates=templates))


def painted(*targets, seed=0):
    image = scenes.clutter(np.random.default_rng(seed))
    for box in targets:
        scenes.paint(image, "target", box)
    return image


def explain(subject, image, annotated, threshold=0.5, **options):
    """The reasons of the misses, and those of the false positives."""
    boxes = annotated if isinstance(annotated, dict) else {"target": annotated}
    source = EvaluationSet(boxes=[boxes], images=[image], **options)
    galleries = box_galleries(source.score(subject.with_threshold(threshold)))
    thresholds = dict.fromkeys(scenes.COLOURS, threshold)
    return (
        [card.reason(thresholds) for card in galleries.misses if card.score < threshold],
        [card.reason(thresholds) for card in galleries.false_positives if card.score >= threshold],
    )


def causes(*arguments, **options):
    return tuple([reason.cause for reason in part] for part in explain(*arguments, **options))


def predicted(*found):
    """Targets at these boxes, with these scores."""
    boxes, scores = (np.array(each, float) for each in zip(*found, strict=True))
    return Predictions([Detections(boxes, scores, np.full(len(found), "target"))])


def test_annotated_twice(box_model):
    image = painted(TARGET)
    assert causes(box_model, image, [TARGET, [22, 42, 64, 84]]) == (["annotated twice"], [])
    assert causes(box_model, image, {"target": TARGET, "flag": TARGET}) == (["annotated twice"], [])
    assert causes(box_model, image, [TARGET]) == ([], [])


def test_wrong_label(box_model):
    image = painted(TARGET)
    [miss], [wrong] = explain(box_model, image, {"flag": TARGET})
    assert (miss.cause, miss.detail) == ("wrong label", "found as target")
    assert (wrong.cause, wrong.detail) == ("wrong label", "on flag")
    assert causes(box_model, image, {"target": TARGET}) == ([], [])


def test_cut_off_is_not_too_small(box_model):
    whole = [100, 40, 142, 82]
    image = painted(whole, [20, -30, 62, 12])
    assert causes(box_model, image, [whole, [20, 0, 62, 12]]) == (["cut off"], [])
    assert causes(box_model, painted(whole, TARGET), [whole, TARGET]) == ([], [])


def test_a_whole_object_at_the_edge_is_not_cut_off():
    clear, at_edge = [100, 40, 142, 82], [0, 40, 42, 82]
    assert causes(predicted((clear, 0.9)), painted(), [clear, at_edge]) == (["never found"], [])
    half_of_a_large_one = [0, 10, 42, 110]
    assert causes(predicted((clear, 0.9)), painted(), [clear, half_of_a_large_one])[0] == [
        "cut off"
    ]


@pytest.mark.parametrize(
    ("box", "cause"), [([60, 50, 78, 68], "too small"), ([25, 5, 135, 115], "too large")]
)
def test_a_size_that_is_not_scanned(box_model, box, cause):
    [miss], _ = explain(box_model, painted(box), [box], max_size=60)
    flag, value = miss.detail.split()
    assert miss.cause == cause
    assert (
        causes(box_model, painted(box), [box], **{flag[2:].replace("-", "_"): float(value)})[0]
        == []
    )


def test_size_is_not_blamed_where_another_size_would_not_help(box_model):
    assert causes(box_model, painted(), [[100, 10, 112, 22]]) == (["never found"], [])


def test_badly_placed(box_model):
    image, shifted = painted(TARGET), [[38, 40, 80, 82]]
    [miss], [wrong] = explain(box_model, image, shifted)
    assert miss.cause == wrong.cause == "badly placed"
    assert causes(box_model, image, shifted, iou=float(miss.detail.split()[1])) == ([], [])


def test_suppressed(box_model):
    def make_crowd(x, y, seed):
        boxes = [[x, y, x + 60, y + 60], [x + 30, y + 30, x + 60, y + 60]]
        return painted(*boxes, seed=seed), boxes

    image, boxes = make_crowd(40, 20, 0)
    assert causes(box_model, image, boxes, threshold=0.3)[0] == ["suppressed"]
    images, crowds = zip(*(make_crowd(5 + 7 * n, 5 + 4 * n, n + 1) for n in range(12)), strict=True)
    model = detector.train(boxes=list(crowds), images=list(images), labels="target", features="hog")
    assert causes(model, image, boxes, threshold=0.3)[0] == []


def test_not_proposed(box_model):
    model, image = blocked(box_model), painted(TARGET)
    assert causes(model, image, [TARGET]) == (["not proposed"], [])
    assert causes(model, image, [TARGET], exhaustive=True)[0] == []


@pytest.mark.parametrize("kind", ["turned", "deep"])
def test_other_kinds_of_template_fail_to_propose_too(request, kind, turned_files, box_files):
    model = blocked(request.getfixturevalue(f"{kind}_model")).with_threshold(0.5)
    source = EvaluationSet(boxes=(turned_files if kind == "turned" else box_files)[1])
    misses = box_galleries(source.score(model)).misses
    assert "not proposed" in {card.reason(model.thresholds).cause for card in misses}


def test_a_score_that_the_refiner_lowers_is_low_and_not_suppressed(box_model):
    doubter = Refiner(parameters=pretrained_parameters(False), usual_spread=0.0, penalty=1000.0)
    model = detector.Detector(structs.replace(box_model.model, refiners={"target": doubter}))
    image = painted(TARGET)
    assert causes(model, image, [TARGET], threshold=0.8) == (["low score"], [])
    assert causes(model, image, [TARGET], threshold=0.01)[0] == []


def test_never_found(box_model):
    def make_cross(x, y, seed):
        image = painted(seed=seed)
        cv2.drawMarker(image, (x + 20, y + 20), (10, 10, 10), cv2.MARKER_CROSS, 34, 7)
        return image, [[x, y, x + 40, y + 40]]

    image, boxes = make_cross(60, 40, 0)
    assert causes(box_model, image, boxes)[0] == ["never found"]
    images, more = zip(*(make_cross(5 + 9 * n, 5 + 6 * n, n + 1) for n in range(12)), strict=True)
    model = detector.train(boxes=list(more), images=list(images), labels="target", features="hog")
    assert causes(model, image, boxes)[0] == []


def test_an_unannotated_neighbour_is_background(box_model):
    beside = [52, 40, 94, 82]
    found = predicted((TARGET, 0.8), (beside, 0.9))
    assert causes(found, painted(), [TARGET]) == ([], ["background"])
    assert causes(found, painted(), [TARGET, beside]) == ([], [])


@pytest.mark.parametrize("beside", [[52, 40, 94, 82], [40, 40, 82, 82]])
def test_a_neighbour_that_outranks_a_good_box_does_not_make_it_badly_placed(beside):
    found = predicted((beside, 0.9), (TARGET, 0.45))
    assert causes(found, painted(), [TARGET]) == (["low score"], ["background"])
    assert causes(found, painted(), [TARGET], threshold=0.45)[0] == []


def test_a_neighbours_duplicate_explains_no_miss():
    neighbour, duplicate, missed = [20, 40, 60, 80], [31, 40, 71, 80], [60, 40, 100, 80]
    found = predicted((neighbour, 0.9), (duplicate, 0.8))
    assert causes(found, painted(), [neighbour, missed]) == (["never found"], ["duplicate"])
    assert causes(found, painted(), [neighbour, duplicate]) == ([], [])


def test_the_cause_follows_the_threshold():
    found = predicted(([38, 40, 80, 82], 0.7), (TARGET, 0.05))
    misses = [causes(found, painted(), [TARGET], threshold=each)[0] for each in (0.05, 0.7, 0.8)]
    assert misses == [[], ["badly placed"], ["low score"]]


def test_a_strict_overlap_is_not_blamed_on_the_generator(box_model, box_files):
    scored = EvaluationSet(boxes=box_files[1], iou=0.99).score(box_model.with_threshold(0.5))
    misses = [card for card in box_galleries(scored).misses if card.score < 0.5]
    assert {card.reason(THRESHOLDS).cause for card in misses} == {"badly placed"}


def test_the_causes_for_crops(crop_model):
    random = np.random.default_rng(0)
    empty = [scenes.clutter(random, 32, 32) for _ in range(2)]
    source = EvaluationSet(positives=[scenes.crop(random), empty[0]], negatives=empty[1:])
    model = blocked(crop_model).with_threshold(0.5)
    misses = folder_galleries(source.score(model)).misses
    found = {card.sample.name: card.reason(model.thresholds).cause for card in misses}
    assert found == {"image 0": "not proposed", "image 1": "low score"}
