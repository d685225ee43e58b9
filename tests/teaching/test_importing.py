from contextlib import closing

import numpy as np
import pytest

from detector.datasets.annotations import read_annotations
from detector.errors import AnnotationError
from detector.geometry.overlap import best_iou
from detector.teaching.edits import Edit
from detector.teaching.labels import rename_label
from detector.teaching.marks import Box, rows
from detector.teaching.session import Session
from tests import parts, scenes
from tests.teaching.helpers import SIZE, Photos

VOC = "<annotation><object><name>nut</name><bndbox><xmin>{}</xmin><ymin>5</ymin><xmax>60</xmax>"
VOC += "<ymax>40</ymax></bndbox></object></annotation>"
COCO = '{"images": [{"id": 1, "file_name": "0.png"}], '
COCO += '"annotations": [{"image_id": 1, "bbox": [1, 1, 9, 9]}]}'
YOLO = "0 0.5 0.5 0.2 0.2"


def start(folder, **arguments):
    with closing(Session(folder, **arguments)) as session:
        return session


def test_annotations_in_the_folder_are_found_with_their_angles(tmp_path):
    made = parts.scenes(0, 3, ("key", "nut"))
    marks = start(parts.write_csv(tmp_path, made).parent).marks()
    assert marks.counts == {"key": 3, "nut": 3}
    for number, (_, boxes, _) in enumerate(made):
        assert marks.state(f"{number}.png") == "done"
        assert best_iou(rows(marks.images[f"{number}.png"].boxes.values()), boxes).min() > 0.99


def test_yolo_labels_beside_the_folder_leave_the_other_images_to_do(tmp_path):
    photos = Photos(tmp_path / "images")
    (tmp_path / "labels").mkdir()
    (tmp_path / "classes.txt").write_text("washer\n")
    turns = np.linspace(0, 2 * np.pi, 17)[:-1] + 0.3
    circle = (np.column_stack([np.cos(turns), np.sin(turns)]) * 20 + 60) / SIZE
    (tmp_path / "labels/1.txt").write_text(f"0 {' '.join(map(str, circle.ravel()))}")
    marks = start(photos.folder).marks()
    [box] = marks.images["1.png"].boxes.values()
    assert list(marks.images) == ["1.png"]
    assert (box.label, box.angle, box.width) == ("washer", 0, pytest.approx(40, abs=1))


def test_a_source_covers_its_own_labels_and_replaces_no_marks(photos, tmp_path):
    (source := tmp_path / "elsewhere/boxes.csv").parent.mkdir()
    source.write_text("image,label,x1,y1,x2,y2\n0.png,flag,1,1,9,9\n1.png,flag,1,1,9,9")
    mine = photos.mark("0.png", done=None)
    session = start(photos.folder, boxes=[source])
    assert session.marks().images["0.png"] == mine.images["0.png"]
    assert session.marks().unchecked("1.png") == ["target"]
    assert "Kept your marks of 1 image" in session.notices[-1]


def test_a_copy_of_marks_is_the_same(photos, tmp_path):
    boxes = (Box(5, 5, 20, 20, 0, "target", "ignored"), Box(50, 5, 20, 20, kind="rejected"))
    with closing(photos.open()) as session:
        session.edit("0.png", photos.edit("0.png", done=True))
        session.edit("1.png", Edit.of([Box(9, 9, 30, 12, 25, "flag"), *boxes]))
    copy = start(photos.folder, marks=tmp_path / "new.json", boxes=[session.store.path]).marks()
    assert copy.labels == session.marks().labels
    for name, image in session.marks().images.items():
        assert set(copy.images[name].boxes.values()) == set(image.boxes.values())
        assert copy.images[name].checked == image.checked


def test_unusable_annotations_stop_it_only_if_they_were_named(photos, tmp_path):
    (photos.folder / "notes.csv").write_text("day,weather\n1,rain")
    session = start(photos.folder)
    assert (session.marks().images, session.store.path.exists()) == ({}, False)
    assert "No annotations were copied" in session.notices[0]
    with pytest.raises(AnnotationError, match="none of the images"):
        photos.open(boxes=[scenes.write_boxes(tmp_path / "b", 0, 1)])


@pytest.mark.parametrize("damaged", "02")
@pytest.mark.parametrize(
    ("suffix", "whole", "broken"),
    [
        (".xml", VOC.format(5), VOC[:40]),
        (".xml", VOC.format(5), VOC.format("left")),
        (".txt", YOLO, "0 0.5 x 0.2 0.2"),
        (".txt", YOLO, "0 50 50 20 20"),
    ],
)
def test_a_damaged_file_is_named_and_the_others_are_copied(photos, damaged, suffix, whole, broken):
    for stem in "012":
        (photos.folder / f"{stem}{suffix}").write_text(broken if stem == damaged else whole)
    session = start(photos.folder)
    assert set(session.marks().images) == {f"{stem}.png" for stem in "012" if stem != damaged}
    assert "1 damaged file" in session.notices[1] and f"{damaged}{suffix}" in session.notices[1]
    with pytest.raises(AnnotationError, match=f"{damaged}{suffix}"):
        read_annotations(photos.folder)


def test_later_annotations_are_offered_and_replace_only_untouched_copies(photos):
    for stem in "012":
        (photos.folder / f"{stem}.xml").write_text(VOC.format(5))
    with closing(photos.open()) as session:
        session.edit("0.png", Edit(remove=dict(session.marks().images["0.png"].boxes)))
    with closing(photos.open()) as session:
        assert (session.importable, session.notices) == (0, [])
        for stem in "013":
            (photos.folder / f"{stem}.xml").write_text(VOC.format(20))
        session.rescan()
        assert (session.importable, "3.png" in session.marks().images) == (2, False)
        session.copy_annotations()
        images = session.marks().images
        lefts = {name: [box.x for box in images[name].boxes.values()] for name in images}
        assert lefts == {"0.png": [], "1.png": [20], "2.png": [5], "3.png": [20]}
        assert session.importable == 0


def test_later_annotations_get_a_labels_new_name(photos):
    (photos.folder / "0.xml").write_text(VOC.format(5))
    with closing(photos.open()) as session:
        session.change(lambda marks: rename_label(marks, "nut", "hex nut"))
        (photos.folder / "1.xml").write_text(VOC.format(5))
        session.rescan()
        assert session.importable == 1
        session.copy_annotations()
        assert (session.marks().counts, len(session.marks().list_done())) == ({"hex nut": 2}, 2)


@pytest.mark.parametrize("inside", ["", "train"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("coco.json", COCO),
        ("0.txt", YOLO),
        ("boxes.csv", "image,label,x1,y1,x2,y2\n0.png,flag,1,1,9,9"),
        ("0.xml", VOC.format(5)),
    ],
    ids=["coco", "yolo", "csv", "voc"],
)
def test_the_marks_file_does_not_change_how_its_folder_is_read(tmp_path, name, text, inside):
    def summarise():
        return [(each.name, each.boxes.tolist()) for each in read_annotations(root).samples]

    root = tmp_path / "set"
    if inside:
        scenes.write_boxes(root / "val", 1, count=1)
    photos = Photos(root / inside)
    (photos.folder / name).write_text(text)
    before = summarise()
    photos.mark("1.png")
    assert summarise() == before


def test_a_folder_with_nothing_but_marks_is_read_by_them(photos):
    photos.mark("0.png")
    (photos.folder / "notes.csv").write_text("day,weather\n1,rain")
    assert read_annotations(photos.folder).labels == ("target",)
    assert start(photos.folder).notices == []
