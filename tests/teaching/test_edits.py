import pytest
from msgspec.structs import replace

from detector.errors import AnnotationError
from detector.teaching.edits import Edit, name_labels
from detector.teaching.labels import add_labels, delete_label, rename_label
from detector.teaching.marks import Box
from tests.teaching.helpers import apply

NUT, OTHER_NUT = Box(1, 2, 10, 10, label="nut"), Box(30, 2, 10, 10, label="nut")
BOLT = Box(50, 40, 20, 5, 30, "bolt")
DRAW, MOVE = Edit({"a": NUT}), Edit({"a": OTHER_NUT}, {"a": NUT})
NOTHING = frozenset()


def boxes_after(*edits):
    return apply(*edits).images["a.png"].boxes


def test_an_edit_that_is_sent_twice_counts_once():
    assert boxes_after(DRAW, DRAW, MOVE, MOVE) == {"a": OTHER_NUT}


def test_the_edits_of_two_tabs_add_up_in_either_order():
    second = Edit({"b": BOLT}, seen=frozenset("a"))
    for edits in ((MOVE, second), (second, MOVE)):
        assert boxes_after(DRAW, *edits) == {"a": OTHER_NUT, "b": BOLT}


@pytest.mark.parametrize("stale", [Edit({}, {"a": NUT}), Edit({"a": BOLT}, {"a": NUT}), DRAW])
def test_a_box_that_another_tab_has_mended_is_left_as_it_is(stale):
    assert boxes_after(DRAW, MOVE, stale) == {"a": OTHER_NUT}


def test_a_box_that_another_tab_has_removed_does_not_come_back_by_a_mend():
    assert boxes_after(DRAW, Edit({}, {"a": NUT}), MOVE) == {}


@pytest.mark.parametrize(
    ("unseen", "is_proposed", "is_added"),
    [
        (NUT, True, False),
        (NUT, False, False),
        (replace(NUT, x=6), True, False),
        (replace(NUT, x=6), False, True),
        (replace(NUT, label="bolt"), True, False),
        (replace(NUT, label="bolt"), False, True),
        (replace(NUT, kind="rejected"), True, False),
        (replace(NUT, kind="rejected"), False, True),
        (OTHER_NUT, True, True),
    ],
)
def test_an_object_that_another_tab_has_marked_gets_no_second_box(unseen, is_proposed, is_added):
    late = Edit({"b": replace(NUT, x=2)}, seen=NOTHING, proposed=frozenset("b" * is_proposed))
    assert ("b" in boxes_after(Edit({"a": unseen}), late)) == is_added
    assert "b" in boxes_after(Edit({"a": unseen}), replace(late, seen=frozenset("a")))


def test_an_image_is_done_only_for_the_labels_that_there_were():
    marks = apply(Edit.of([NUT], done=True))
    assert (marks.state("a.png"), marks.state("b.png")) == ("done", None)
    assert add_labels(marks, ["bolt"]).state("a.png") == "done"  # it has no box yet
    marks = apply(Edit.of([BOLT]), name="b.png", marks=marks)
    assert (marks.state("a.png"), marks.unchecked("a.png")) == ("unchecked", ["bolt"])
    assert apply(Edit(done=True), marks=marks).state("a.png") == "done"
    assert apply(Edit(done=True, checked=frozenset(["nut"])), marks=marks) == marks
    assert apply(Edit(done=False), marks=marks).state("a.png") == "started"


def test_label_ids_outlast_a_renaming_and_only_a_drawn_box_needs_its_label():
    marks = rename_label(apply(Edit.of([NUT, BOLT])), "nut", "ring")
    assert name_labels(DRAW, marks).add["a"].label == "ring"
    marks = delete_label(marks, "ring")
    assert name_labels(replace(DRAW, proposed=frozenset("a")), marks).add == {}
    with pytest.raises(AnnotationError, match="has been deleted"):
        name_labels(DRAW, marks)


@pytest.mark.parametrize(
    ("box", "cause"), [(replace(NUT, x=300), "outside"), (replace(NUT, label=None), "needs a name")]
)
def test_refusals_name_their_cause(box, cause):
    with pytest.raises(AnnotationError, match=cause):
        apply(Edit.of([box]))
