import numpy as np
import pytest
from pycocotools.coco import COCO

from detector.datasets.annotations import read_annotations
from detector.errors import AnnotationError
from detector.geometry.overlap import best_iou
from detector.teaching.coco import read_marks, write_marks
from detector.teaching.edits import Edit
from detector.teaching.labels import add_labels
from detector.teaching.marks import Box, Marks, rows
from tests.teaching.helpers import apply

LABELS = ("<b>nut</b>", 'ボルト, "M6"')


def random_marks(seed):
    random, marks = np.random.default_rng(seed), add_labels(Marks(), LABELS)
    for number in range(4):
        boxes = []
        for kind in ("object",) * 4 + ("ignored", "rejected"):
            start, angle = random.uniform(10, 70, 2), random.uniform(-180, 180) * random.integers(2)
            row = (*start, *start + random.uniform(5, 40, 2), angle * (kind == "object"))
            boxes.append(Box.of(row, LABELS[random.integers(2)], kind))
        marks = apply(Edit.of(boxes[::-1], number % 2 == 0), name=f"{number}.png", marks=marks)
    return marks


@pytest.mark.parametrize("seed", range(5))
def test_marks_come_back_exactly_and_training_reads_the_same(photos, seed):
    marks, path = random_marks(seed), photos.folder / "marks.json"
    write_marks(marks, path)
    assert read_marks(path) == marks
    for sample, image in zip(read_annotations(path).samples, marks.images.values(), strict=True):
        objects = image.of_kind("object")
        assert sample.labels == tuple(box.label for box in objects)
        np.testing.assert_allclose(sample.outlines, rows(objects), atol=0.02)
        np.testing.assert_allclose(sample.rejected, rows(image.of_kind("rejected"))[:, :4])
        np.testing.assert_allclose(sample.ignored, rows(image.of_kind("ignored"))[:, :4])
        assert sample.is_partial == (image.checked is None)


def test_unmatched_marks_come_back_exactly_and_no_reader_takes_them_for_annotations(photos):
    whole, path = random_marks(0), photos.folder / "marks.json"
    first, *others = whole.images.items()
    write_marks(marks := Marks(whole.label_ids, dict([first]), tuple(others), "own"), path)
    assert read_marks(path) == marks
    assert len(read_annotations(path).samples) == len(COCO(path).imgs) == 1


def test_other_tools_get_the_upright_box_around_a_turned_one(tmp_path):
    turned = Box(10, 45, 40, 10, 90, "bolt")
    write_marks(apply(Edit.of([turned])), tmp_path / "marks.json")
    coco = COCO(tmp_path / "marks.json")
    assert (coco.anns[1]["bbox"], coco.cats[1]["name"]) == ([25, 30, 10, 40], "bolt")
    assert coco.anns[1]["segmentation"] == [[35, 30, 35, 70, 25, 70, 25, 30]]


def test_a_later_label_is_not_learned_as_background_in_earlier_images(photos):
    marks = apply(photos.edit("0.png", done=True), name="0.png")
    marks = apply(Edit.of([Box(5, 5, 30, 30, label="flag")]), name="1.png", marks=marks)
    write_marks(marks, path := photos.folder / "marks.json")
    earlier = read_annotations(path).samples[0]
    assert (len(earlier.ignored_for("flag")), len(earlier.ignored_for("target"))) == (1, 0)
    assert not earlier.is_partial
    assert best_iou(photos.truth["0.png"], earlier.boxes).min() == pytest.approx(1)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda text: text[:-20],
        lambda text: text.replace('"version":"2"', '"version":"3"'),
        lambda text: text.replace("detector teach", "a tool"),
        lambda text: text.replace('"bbox":[', '"bbox":[1e9,'),
    ],
)
def test_a_damaged_or_foreign_file_is_refused(tmp_path, spoil):
    write_marks(random_marks(0), path := tmp_path / "marks.json")
    path.write_text(spoil(path.read_text("utf-8")), "utf-8")
    with pytest.raises(AnnotationError, match="is left as it is"):
        read_marks(path)
