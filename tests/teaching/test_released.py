"""Marks files that released versions saved. Never make these files again: add new ones."""

from pathlib import Path

from detector.teaching.coco import read_marks
from detector.teaching.marks import Box, ImageMarks, Marks


def test_format_1_opens_whole():
    assert read_marks(Path(__file__).with_name("released") / "marks-1.json") == Marks(
        ("nut", "bolt"),
        {
            "a.png": ImageMarks(
                (160, 120),
                (Box(10, 20, 30, 15, 0, "nut"), Box(60, 40, 50, 12, 30, "bolt")),
                frozenset({"nut"}),
            ),
            "b.png": ImageMarks(
                (160, 120),
                (Box(5, 5, 40, 40, 0, "nut", "ignored"), Box(70, 60, 20, 20, 0, None, "rejected")),
            ),
        },
    )
