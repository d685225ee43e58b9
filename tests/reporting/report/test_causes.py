import math

import numpy as np
import pytest

from detector.evaluation.sets import EvaluationSet
from detector.reporting.report.causes import Cause
from detector.reporting.report.galleries import box_galleries, folder_galleries
from tests import scenes

TARGET = [20, 40, 62, 82]  # the only thing that is painted


def blocked(model):
    """With screens that pass nothing."""
    return scenes.with_templates(model, screen_threshold=math.inf)


def galleries_of(model, folder, *marks):
    image = scenes.clutter(np.random.default_rng(0))
    scenes.paint(image, "target", TARGET)
    labels, boxes = zip(*marks, strict=True)
    source = EvaluationSet(boxes=scenes.write_coco(folder, [(image, boxes, labels)]), max_size=60)
    return box_galleries(source.score(model.with_threshold(0.5)))


@pytest.mark.parametrize(
    ("marks", "cause", "alarms"),
    [
        ([("target", TARGET), ("target", [100, 10, 106, 16])], Cause.TOO_SMALL, []),
        ([("target", TARGET), ("target", [70, 5, 159, 115])], Cause.TOO_LARGE, []),
        ([("target", TARGET), ("target", [100, 40, 142, 82])], Cause.LOW_SCORE, []),
        ([("target", TARGET), ("target", [22, 42, 64, 84])], Cause.SUPPRESSED, []),
        ([("target", [42, 40, 84, 82])], Cause.BADLY_PLACED, ["badly placed"]),
        ([("flag", TARGET)], Cause.WRONG_LABEL, ["on flag"]),
        ([("flag", [42, 40, 84, 82])], Cause.LOW_SCORE, ["background"]),
        ([("target", [100, 40, 142, 82])], Cause.LOW_SCORE, ["background"]),
    ],
)
def test_the_cause_of_a_miss(box_model, tmp_path, marks, cause, alarms):
    galleries = galleries_of(box_model, tmp_path, *marks)
    assert [card.cause for card in galleries.misses] == [cause]
    assert [card.verdict for card in galleries.alarms if card.score >= 0.5] == alarms


def test_an_object_that_only_the_screen_turns_away(box_model, tmp_path):
    [card] = galleries_of(blocked(box_model), tmp_path, ("target", TARGET)).misses
    assert card.cause is Cause.SCREENED_OUT


def test_the_causes_for_crops(crop_model):
    random = np.random.default_rng(0)
    empty = [scenes.clutter(random, 32, 32) for _ in range(2)]
    source = EvaluationSet(positives=[scenes.crop(random), empty[0]], negatives=empty[1:])
    misses = folder_galleries(source.score(blocked(crop_model).with_threshold(0.5))).misses
    causes = {card.name: card.cause for card in misses}
    assert causes == {"image 0": Cause.SCREENED_OUT, "image 1": Cause.LOW_SCORE}
