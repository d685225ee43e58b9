from threading import Event

import numpy as np
import pytest

from detector import Detections
from detector.errors import ImageError
from detector.teaching.marks import Box, Edit, Marks
from detector.teaching.proposals import Proposal, propose, uncertainty
from detector.teaching.suggestions import Suggestions

SIZE = (200, 100)
FOUND = Detections(np.array([[10.0, 10, 50, 50]]), np.array([0.8]), np.array(["target"]))
KNOWN = Marks().edited(
    "other", SIZE, Edit((Box(0, 0, 9, 9, label="target"), Box(0, 0, 9, 9, label="flag")))
)


@pytest.mark.parametrize(
    ("edit", "is_open"),
    [
        (Edit(), True),
        (Edit(done=True), False),
        (Edit((Box(25, 10, 40, 40, label="target"),)), False),
        (Edit((Box(25, 10, 40, 40, label="flag"),)), True),
        (Edit((Box(12, 10, 40, 40, label="flag"),)), False),
        (Edit((Box(12, 10, 40, 40, 0, "target", "rejected"),)), False),
        (Edit((Box(12, 10, 40, 40, 0, None, "rejected"),)), False),
        (Edit((Box(10, 10, 40, 40, 0, "flag", "rejected"),)), True),
        (Edit((Box(25, 10, 40, 40, 0, "target", "rejected"),)), True),
    ],
)
def test_only_what_the_marks_leave_open_is_proposed(box_model, edit, is_open):
    proposals = propose(box_model, FOUND, KNOWN.edited("a", SIZE, edit), "a")
    assert [each.box for each in proposals] == [Box(10, 10, 40, 40, label="target")] * is_open


@pytest.mark.parametrize(("best", "shown"), [(0.45, range(5, 15)), (0.95, [60])])
def test_a_flood_of_proposals_is_shown_only_if_they_are_sure(box_model, best, shown):
    boxes = FOUND.boxes + 100 * np.arange(60)[:, None]
    found = Detections(boxes, np.linspace(best, best - 0.2, 60), FOUND.labels.repeat(60))
    proposals = propose(box_model, found, KNOWN, "a")
    assert len(proposals) == 60
    assert sum(each.score >= each.usual for each in proposals) in shown


def test_doubtful_proposals_and_rare_labels_count_most():
    marks = KNOWN.edited("a", SIZE, Edit((Box(50, 0, 9, 9, label="target"),)))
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

    suggestions, marks = Suggestions(list("012345")), Marks().edited("5", SIZE, Edit(done=True))
    suggestions.look_ahead(marks, score, Event())
    assert [suggestions.after(current, marks) for current in "03"] == ["3", "2"]
    for name in "0123":
        marks = marks.edited(name, SIZE, Edit(done=True))
    assert suggestions.after(None, marks) is None


def test_a_large_folder_is_tried_a_few_images_at_a_time():
    suggestions, tried = Suggestions(list(map(str, range(5000)))), []
    for _ in range(3):
        suggestions.look_ahead(Marks(), lambda name: tried.append(name) or int(name), Event())
    assert len(tried) <= 30
    assert len(set(tried)) > len(tried) / 2
    assert suggestions.after(None, Marks()) == max(tried, key=int)
