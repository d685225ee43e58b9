import numpy as np
import pytest

from detector.errors import AnnotationError
from detector.geometry.overlap import best_iou
from detector.teaching.coco import write_marks
from detector.teaching.folder import Folder
from detector.teaching.importing import found_annotations, with_annotations
from detector.teaching.marks import Box, Edit, Marks, rows
from tests import parts, scenes
from tests.teaching.helpers import SIZE, Photos


def test_annotations_in_the_folder_are_found_with_their_angles(tmp_path):
    made = parts.scenes(0, 3, ("key", "nut"))
    marks = found_annotations(Folder(parts.write_csv(tmp_path, made).parent))
    assert marks.counts == {"key": 3, "nut": 3}
    for number, (_, boxes, _) in enumerate(made):
        assert marks.state(f"{number}.png") == "done"
        assert best_iou(rows(marks.images[f"{number}.png"].boxes), boxes).min() > 0.99


def test_yolo_labels_beside_the_folder_leave_the_other_images_to_do(tmp_path):
    photos = Photos(tmp_path / "images")
    (tmp_path / "labels").mkdir()
    (tmp_path / "classes.txt").write_text("washer\n")
    turns = np.linspace(0, 2 * np.pi, 17)[:-1] + 0.3
    circle = (np.column_stack([np.cos(turns), np.sin(turns)]) * 20 + 60) / SIZE
    (tmp_path / "labels/1.txt").write_text(f"0 {' '.join(map(str, circle.ravel()))}")
    marks = found_annotations(Folder(photos.folder))
    [box] = marks.images["1.png"].boxes
    assert list(marks.images) == ["1.png"]
    assert (box.label, box.angle, box.width) == ("washer", 0, pytest.approx(40, abs=1))


def test_a_source_vouches_for_its_own_labels_and_replaces_no_marks(photos, tmp_path):
    (source := tmp_path / "elsewhere/boxes.csv").parent.mkdir()
    source.write_text("image,label,x1,y1,x2,y2\n0.png,flag,1,1,9,9\n1.png,flag,1,1,9,9")
    mine = Marks().edited("0.png", SIZE, photos.edit("0.png"))
    marks = with_annotations(mine, [source], Folder(photos.folder))
    assert marks.images["0.png"] == mine.images["0.png"]
    assert marks.unchecked("1.png") == ["target"]


def test_a_copy_of_marks_is_the_same(photos):
    boxes = (Box(5, 5, 20, 20, 0, "target", "ignored"), Box(50, 5, 20, 20, kind="rejected"))
    marks = Marks().edited("0.png", SIZE, photos.edit("0.png", done=True))
    marks = marks.edited("1.png", SIZE, Edit((Box(9, 9, 30, 12, 25, "flag"), *boxes[::-1])))
    write_marks(marks, path := photos.folder / "old.json")
    assert with_annotations(Marks(), [path], Folder(photos.folder)) == marks


def test_unusable_annotations_stop_it_only_if_they_were_named(photos, tmp_path, caplog):
    (photos.folder / "notes.csv").write_text("day,weather\n1,rain")
    assert found_annotations(Folder(photos.folder)) == Marks()
    assert "Starting without annotations" in caplog.text
    with pytest.raises(AnnotationError, match="none of the images"):
        with_annotations(Marks(), [scenes.write_boxes(tmp_path / "b", 0, 1)], Folder(photos.folder))
