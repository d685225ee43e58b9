import pytest

from detector.errors import AnnotationError
from detector.teaching import labels
from detector.teaching.edits import Edit
from detector.teaching.marks import Box
from tests.teaching.helpers import apply

NUT, BOLT = Box(1, 2, 10, 10, label="nut"), Box(50, 40, 20, 5, 30, "bolt")
NO_BOLT = Box(1, 1, 5, 5, label="bolt", kind="rejected")
# The first image was finished before there was a bolt.
MARKS = apply(Edit.of([NUT], done=True), name="first.png")
MARKS = apply(Edit.of([NUT, BOLT, NO_BOLT], done=True), marks=MARKS)


def test_renaming_reaches_boxes_and_finished_images():
    marks = labels.rename_label(MARKS, "nut", " hex\tnut ")
    assert marks.counts == {"hex nut": 2, "bolt": 1}
    assert (marks.labels, marks.state("a.png")) == (("hex nut", "bolt"), "done")
    assert labels.add_labels(marks, ["nut"]).labels == ("hex nut", "bolt", "nut")


def test_a_label_is_deleted_with_its_boxes_and_rejections():
    marks = labels.delete_label(MARKS, "bolt")
    image = marks.images["a.png"]
    assert (marks.labels, list(image.boxes.values()), image.checked) == (("nut",), [NUT], {"nut"})


@pytest.mark.parametrize(("old", "into"), [("bolt", "nut"), ("nut", "bolt")])
def test_a_merged_label_is_done_only_where_both_were(old, into):
    marks = labels.merge_label(MARKS, old, into)
    assert (marks.counts, labels.find_label(marks, old)) == ({into: 3}, into)
    assert (marks.state("a.png"), marks.state("first.png")) == ("done", "unchecked")


@pytest.mark.parametrize("label", ["nut", "bolt"])
@pytest.mark.parametrize("is_merged", [False, True])
def test_a_removal_is_undone_and_later_edits_stay(label, is_merged):
    [other] = {"nut", "bolt"} - {label}
    after = (
        labels.merge_label(MARKS, label, other) if is_merged else labels.delete_label(MARKS, label)
    )
    later = Edit.of([Box(70, 70, 9, 9, label=other)])
    restored = labels.restore_label(apply(later, marks=after), MARKS, label)
    assert (restored, restored.labels) == (apply(later, marks=MARKS), MARKS.labels)
    assert labels.restore_label(restored, MARKS, label) == restored


def test_two_tabs_that_add_the_same_name_get_one_label():
    marks = labels.add_label(labels.add_label(MARKS, "x", "key"), "y", "key ")
    assert (marks.labels, marks.list_ids("key")) == (("nut", "bolt", "key"), ["x", "y"])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda: labels.rename_label(MARKS, "nut", "bolt"), "already"),
        (lambda: labels.add_labels(MARKS, [" \n"]), "needs a name"),
        (lambda: labels.add_labels(MARKS, map(str, range(99))), "limit is 100"),
    ],
)
def test_refusals_name_their_cause(change, cause):
    with pytest.raises(AnnotationError, match=cause):
        change()
