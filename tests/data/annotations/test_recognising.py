import pytest

from detector.data.annotations import read_annotations
from detector.errors import AnnotationError
from tests.data.helpers import by_file, save_image, save_text, voc_xml

TABLE = "image,x1,y1,x2,y2\n{},1,2,3,4\n"


def test_split_folders_follow_the_purpose(tmp_path):
    for name in ("train", "valid", "test"):
        save_image(tmp_path / name / f"{name}.jpg")
        save_text(tmp_path / name / f"{name}.xml", voc_xml())
    assert list(by_file(read_annotations(tmp_path))) == ["train.jpg"]
    assert list(by_file(read_annotations(tmp_path, purpose="evaluate"))) == ["valid.jpg"]
    assert list(by_file(read_annotations(tmp_path, split="test"))) == ["test.jpg"]


def test_split_files_follow_the_purpose(folder):
    save_text(folder / "train_labels.csv", TABLE.format("a.jpg"))
    save_text(folder / "test_labels.csv", TABLE.format("b.jpg"))
    assert list(by_file(read_annotations(folder))) == ["a.jpg"]
    assert list(by_file(read_annotations(folder, purpose="evaluate"))) == ["b.jpg"]


@pytest.mark.parametrize(
    ("files", "given", "options", "message"),
    [
        ({}, "absent", {}, "no file or folder"),
        ({"README.txt": "Photos."}, "", {}, "no annotations in"),
        ({}, "a.jpg", {}, "not a known kind"),
        ({"a.xml": "<svg/>"}, "a.xml", {}, "neither Pascal VOC, CVAT nor dlib"),
        ({"a.json": "[]"}, "a.json", {}, "not COCO"),
        ({"a.txt": "0 .5 .5 .1 .1"}, "a.txt", {}, "give their folder"),
        ({"a.csv": "image,x1,y1,x2,y2"}, "", {}, "lists no images"),
        ({"a.csv": "", "b.csv": ""}, "", {}, "several sets"),
        ({"a.csv": ""}, "a.csv", {"split": "val"}, "has no splits"),
        ({"a.csv": ""}, "a.csv", {"images": "absent"}, "no folder of images"),
        ({"data.yaml": "train: gone/images"}, "", {}, "names gone/images"),
        ({"data.yaml": "train: ."}, "", {"purpose": "evaluate"}, "no split 'val'"),
    ],
)
def test_refusals_say_why(folder, files, given, options, message):
    for name, content in files.items():
        save_text(folder / name, content)
    with pytest.raises(AnnotationError, match=message):
        read_annotations(folder / given, **options)
