from threading import Event

import numpy as np
import pytest

from detector import Detections
from detector.errors import ImageError
from detector.teaching.edits import Edit
from detector.teaching.labels import delete_label, merge_label, rename_label
from detector.teaching.marks import Box, Marks
from detector.teaching.model_file import Signature, TaughtModel
from detector.teaching.proposals import Proposal, propose, uncertainty
from detector.teaching.suggestions import Suggestions
from tests.teaching.helpers import apply

FOUND = Detections(np.array([[10.0, 10, 50, 50]]), np.array([0.8]), np.array(["target"]))
KNOWN = apply(
    Edit.of((Box(0, 0, 9, 9, label="target"), Box(0, 0, 9, 9, label="flag"))), name="other"
)


@pytest.fixture
def model(box_model):
    ids = {label: label for label in box_model.labels}
    return TaughtModel(box_model, Signature("", "", "", ids, True))


@pytest.mark.parametrize(
    ("edit", "is_open"),
    [
        (Edit(), True),
        (Edit(done=True), False),
        (Edit.of((Box(25, 10, 40, 40, label="target"),)), False),
        (Edit.of((Box(25, 10, 40, 40, label="flag"),)), True),
        (Edit.of((Box(12, 10, 40, 40, label="flag"),)), False),
        (Edit.of((Box(12, 10, 40, 40, 0, "target", "rejected"),)), False),
        (Edit.of((Box(12, 10, 40, 40, 0, None, "rejected"),)), False),
        (Edit.of((Box(10, 10, 40, 40, 0, "flag", "rejected"),)), True),
        (Edit.of((Box(25, 10, 40, 40, 0, "target", "rejected"),)), True),
    ],
)
def test_only_what_the_marks_leave_open_is_proposed(model, edit, is_open):
    proposals = propose(model, FOUND, apply(edit, marks=KNOWN), "a.png")
    assert [each.box for each in proposals] == [Box(10, 10, 40, 40, label="target")] * is_open


@pytest.mark.parametrize(("best", "shown"), [(0.45, range(5, 15)), (0.95, [60])])
def test_a_flood_of_proposals_is_shown_only_if_they_are_sure(model, best, shown):
    boxes = FOUND.boxes + 100 * np.arange(60)[:, None]
    found = Detections(boxes, np.linspace(best, best - 0.2, 60), FOUND.labels.repeat(60))
    proposals = propose(model, found, KNOWN, "a")
    assert len(proposals) == 60
    assert sum(each.score >= each.usual for each in proposals) in shown


def test_proposals_follow_a_label_that_is_renamed_merged_or_deleted(model):
    found = Detections(FOUND.boxes.repeat(2, 0), np.array([0.8, 0.6]), np.array(["target", "flag"]))

    def labels(marks):
        return [each.box.label for each in propose(model, found, marks, "a")]

    renamed = rename_label(KNOWN, "target", "ring")
    assert labels(renamed) == ["ring", "flag"]
    assert labels(rename_label(renamed, "flag", "target")) == ["ring", "target"]
    assert labels(merge_label(KNOWN, "target", "flag")) == ["flag"]
    assert labels(delete_label(KNOWN, "flag")) == ["target"]
    assert propose(model, Detections.empty(), merge_label(KNOWN, "target", "flag"), "a") == []


def test_doubtful_proposals_and_rare_labels_count_most():
    marks = apply(Edit.of([Box(50, 0, 9, 9, label="target")]), marks=KNOWN)
    sure, doubtful, rare = (
        uncertainty([Proposal(Box(0, 0, 9, 9, label=label), score, 0.2)], marks)
        for label, score in (("target", 0.99), ("target", 0.5), ("flag", 0.5))
    )
    assert sure < doubtful < rare


def test_the_most_uncertain_image_that_is_open_comes_next():
    def score(name):
        if name == "4":
            raise ImageError("unreadable")
        return int(name)

    suggestions, marks = Suggestions(list("012345")), apply(Edit(done=True), name="5")
    suggestions.look_ahead(marks, score, Event())
    assert [suggestions.after(current, marks) for current in "03"] == ["3", "2"]
    for name in "0123":
        marks = apply(Edit(done=True), name=name, marks=marks)
    assert suggestions.after(None, marks) is None


def test_a_large_folder_is_tried_a_few_images_at_a_time():
    suggestions, tried = Suggestions(list(map(str, range(5000)))), []
    for _ in range(3):
        suggestions.look_ahead(Marks(), lambda name: tried.append(name) or int(name), Event())
    assert len(tried) <= 30
    assert len(set(tried)) > len(tried) / 2
    assert suggestions.after(None, Marks()) == max(tried, key=int)
