"""Marks files that released versions saved. Never make these files again: add new ones."""

import shutil
from contextlib import closing
from pathlib import Path

import pytest
from PIL import Image

from detector.teaching.coco import read_marks
from detector.teaching.marks import Box
from detector.teaching.session import MARKS_NAME, Session

RELEASED = Path(__file__).with_name("released")
EXPECTED = {
    "a.png": ([Box(10, 20, 30, 15, 0, "nut"), Box(60, 40, 50, 12, 30, "bolt")], {"nut"}),
    "b.png": (
        [Box(5, 5, 40, 40, 0, "nut", "ignored"), Box(70, 60, 20, 20, 0, None, "rejected")],
        None,
    ),
}


def assert_whole(marks):
    images = {**marks.images, **dict(marks.unmatched)}
    assert {n: (list(each.boxes.values()), each.checked) for n, each in images.items()} == EXPECTED
    assert {each.photo.size for each in images.values()} == {(160, 120)}
    assert marks.labels == ("nut", "bolt")


@pytest.mark.parametrize("version", [1, 2])
def test_each_format_opens_whole(version):
    assert_whole(read_marks(RELEASED / f"marks-{version}.json"))


def test_format_2_has_ids_hashes_and_unmatched_marks():
    marks = read_marks(RELEASED / "marks-2.json")
    assert (list(marks.images), list(dict(marks.unmatched))) == (["a.png"], ["b.png"])
    assert marks.label_ids == {"nut": "nut", "bolt": "bolt", "screw": "bolt"}
    assert list(marks.images["a.png"].boxes) == ["first", "second"]
    assert (marks.id, marks.images["a.png"].photo.sha256) == ("0" * 32, "a" * 64)


def test_format_1_is_migrated_whole_even_while_a_photograph_is_away(tmp_path):
    def reopen():
        with closing(Session(tmp_path)) as session:
            assert_whole(marks := read_marks(session.store.path))
            return marks

    shutil.copy(RELEASED / "marks-1.json", tmp_path / MARKS_NAME)
    Image.new("L", (160, 120), 1).save(tmp_path / "a.png")
    assert list(reopen().images) == ["a.png"]
    (tmp_path / "a.png").rename(tmp_path / "c.png")
    with closing(Session(tmp_path)) as session:
        assert list(session.marks().images) == ["c.png"]
    (tmp_path / "c.png").rename(tmp_path / "a.png")
    Image.new("L", (160, 120), 2).save(tmp_path / "b.png")
    assert set(reopen().images) == {"a.png", "b.png"}
