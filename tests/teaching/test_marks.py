import pytest

from detector.errors import AnnotationError
from detector.teaching.marks import Box, Edit, Marks

SIZE = (100, 80)
NUT, OTHER_NUT = Box(1, 2, 10, 10, label="nut"), Box(30, 2, 10, 10, label="nut")
BOLT = Box(50, 40, 20, 5, 30, "bolt")


def after(*edits, name="a.png", marks=None):
    marks = marks or Marks()
    for edit in edits:
        marks = marks.edited(name, SIZE, edit)
    return marks


def test_an_edit_that_is_sent_twice_counts_once():
    move = Edit(add=(OTHER_NUT,), remove=(NUT,))
    assert after(Edit((NUT,)), move, move).images["a.png"].boxes == (OTHER_NUT,)


def test_the_edits_of_two_tabs_add_up_in_either_order():
    first, second = Edit(add=(OTHER_NUT,), remove=(NUT,)), Edit(add=(BOLT,))
    for edits in ((first, second), (second, first)):
        assert set(after(Edit((NUT,)), *edits).images["a.png"].boxes) == {OTHER_NUT, BOLT}


def test_an_image_is_done_only_for_the_labels_that_there_were():
    marks = after(Edit((NUT,), done=True))
    assert (marks.state("a.png"), marks.state("b.png")) == ("done", None)
    assert marks.with_labels(["bolt"]).state("a.png") == "done"  # it has no box yet
    marks = after(Edit((BOLT,)), name="b.png", marks=marks)
    assert (marks.state("a.png"), marks.unchecked("a.png")) == ("unchecked", ["bolt"])
    assert after(Edit(done=True), marks=marks).state("a.png") == "done"
    assert after(Edit(done=False), marks=marks).state("a.png") == "started"


def test_renaming_reaches_boxes_and_finished_images():
    marks = after(Edit((NUT, BOLT), done=True)).renamed("nut", " hex\tnut ")
    assert marks.counts == {"hex nut": 1, "bolt": 1}
    assert (marks.labels, marks.state("a.png")) == (("hex nut", "bolt"), "done")


def test_a_label_goes_with_its_rejections_and_what_was_checked():
    rejection = Box(1, 1, 5, 5, label="bolt", kind="rejected")
    marks = after(Edit((NUT, rejection), done=True)).without_label("bolt")
    image = marks.images["a.png"]
    assert (marks.labels, image.boxes, image.checked) == (("nut",), (NUT,), {"nut"})


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda marks: marks.without_label("nut"), "has boxes"),
        (lambda marks: marks.renamed("nut", "bolt"), "already"),
        (lambda marks: marks.with_labels([" \n"]), "needs a name"),
        (lambda marks: marks.with_labels(list(map(str, range(99)))), "limit is 100"),
        (lambda marks: after(Edit((Box(100, 0, 5, 5, label="nut"),)), marks=marks), "outside"),
        (lambda marks: after(Edit((Box(1, 0, 5, 5),)), marks=marks), "needs a name"),
    ],
)
def test_refusals_name_their_cause(change, cause):
    with pytest.raises(AnnotationError, match=cause):
        change(after(Edit((NUT, BOLT))))
