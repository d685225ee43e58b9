from types import SimpleNamespace

import pytest

from detector.teaching.assessment import describe_curve, drop_foreign_advice, judge_model
from detector.teaching.edits import Edit
from detector.teaching.learning_curve import LearningCurve
from detector.teaching.marks import Box
from tests.teaching.helpers import apply


def finish(count):
    marks, boxes = None, [Box(1, 1, 9, 9, label=label) for label in ("nut", "bolt")]
    for number in range(count):
        marks = apply(Edit.of(boxes, done=True), name=str(number), marks=marks)
    return marks


@pytest.mark.parametrize(
    ("done", "ap", "objects", "level", "reason"),
    [
        (3, 1.0, 50, "early", "Finish 2 more images"),
        (5, 1.0, 10, "early", "Mark more of bolt"),
        (5, 0.9, 50, "good", "label is bolt"),
        (5, 0.8, 50, "fair", "60% of the objects, and 70% of its"),
        (5, 0.5, 50, "poor", "label is bolt"),
    ],
)
def test_the_verdict_is_of_the_weakest_label(done, ap, objects, level, reason):
    metrics = [
        SimpleNamespace(label=label, ap=own, distinct_objects=count, recall=0.6, precision=0.7)
        for label, own, count in (("nut", 1.0, 99), ("bolt", ap, objects))
    ]
    verdict = judge_model(metrics, finish(done))
    assert verdict.level == level
    assert reason in verdict.reason


def test_more_marks_help_while_the_curve_rises():
    assert "still help" in describe_curve(LearningCurve((2, 4), (0.7, 0.8)), finish(6))
    assert "help little" in describe_curve(LearningCurve((2, 4), (0.8, 0.8)), finish(6))
    assert "once 6 images are done" in describe_curve(None, finish(2))


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("So mark every object, or add `--partial`.", "So mark every object."),
        ("Add some; `detector evaluate --report` shows why. Or not.", "Add some. Or not."),
        ("No image: a.png. Give the folder with `--images`.", "No image: a.png."),
        ("If they bend, try `--features hog,deep`.", "If they bend, try `--features hog,deep`."),
        ("Left out a--b.png. It is odd.", "Left out a--b.png. It is odd."),
    ],
)
def test_advice_that_teach_cannot_take_is_dropped(message, expected):
    assert drop_foreign_advice(message) == expected
