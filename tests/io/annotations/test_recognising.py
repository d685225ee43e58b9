import pytest

from detector.datasets.annotations import read_annotations
from detector.errors import AnnotationError
from tests.files import by_file, save_image, save_text, voc_xml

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
        ({"a.xml": "<svg/>"}, "a.xml", {}, "not CVAT XML, dlib XML or Pascal VOC"),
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


def per_image(kind, name):
    return {
        "xml": voc_xml(("cat", 1, 2, 30, 40)),
        "json": {"shapes": [], "imagePath": f"{name}.jpg"},
        "txt": "0 .5 .5 .2 .2",
    }[kind]


@pytest.mark.parametrize("kind", ["xml", "json", "txt"])
@pytest.mark.parametrize(
    ("images", "labels"),
    [
        ("export/{}", "export/{}"),
        ("one/two/{}/images", "one/two/{}/labels"),
        ("export/images/{}", "export/labels/{}"),
        ("JPEGImages/{}", "Annotations/{}"),
        ("{}_images", "{}_labels"),
        ("{}2017", "{}2017"),
    ],
)
def test_splits_are_never_pooled(tmp_path, images, labels, kind):
    save_text(tmp_path / "README.txt", "Made in May.")
    for split in ("Train", "valid", "test"):
        save_image(tmp_path / images.format(split) / f"{split}.jpg")
        save_text(tmp_path / labels.format(split) / f"{split}.{kind}", per_image(kind, split))
    assert list(by_file(read_annotations(tmp_path))) == ["Train.jpg"]
    assert list(by_file(read_annotations(tmp_path, purpose="evaluate"))) == ["valid.jpg"]
    assert list(by_file(read_annotations(tmp_path, split="test"))) == ["test.jpg"]


@pytest.mark.parametrize("kind", ["xml", "json", "txt"])
def test_splits_stay_apart_in_one_folder_of_images(tmp_path, kind):
    photos = tmp_path / "train" / "photos"
    for labels, images in (("train", "train"), ("valid", "val2017")):
        save_image(photos / images / "a.jpg")
        save_text(tmp_path / "export" / labels / f"a.{kind}", per_image(kind, "a"))
    for purpose, images in (("train", "train"), ("evaluate", "val2017")):
        [sample] = read_annotations(tmp_path / "export", images=photos, purpose=purpose).samples
        assert sample.image == photos / images / "a.jpg"


@pytest.mark.parametrize("lists", [".", "ImageSets"])
def test_lists_choose_among_the_files_of_each_image(folder, lists):
    for split, name in (("train", "a"), ("test", "b")):
        save_text(folder / f"{name}.json", per_image("json", name))
        save_text(folder / lists / f"{split}.txt", name)
    assert list(by_file(read_annotations(folder))) == ["a.jpg"]
    assert list(by_file(read_annotations(folder, purpose="evaluate"))) == ["b.jpg"]


def test_a_test_split_without_annotations_is_not_replaced_by_the_training_one(tmp_path):
    save_image(tmp_path / "test" / "b.jpg")
    save_image(tmp_path / "train" / "a.jpg")
    save_text(tmp_path / "train" / "a.xml", voc_xml())
    with pytest.raises(AnnotationError, match="no split 'val'"):
        read_annotations(tmp_path, purpose="evaluate")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("all.csv", "image,x1,y1,x2,y2,Split\na.jpg,1,2,3,4,TRAIN\nb.jpg,1,2,3,4,TEST"),
        (
            "all.xml",
            '<annotations><image name="a.jpg" subset="Train"/><image name="b.jpg" subset="Test"/>'
            "</annotations>",
        ),
    ],
)
def test_splits_inside_one_file(folder, name, content):
    for source in (save_text(folder / name, content), folder):
        assert list(by_file(read_annotations(source))) == ["a.jpg"]
        assert list(by_file(read_annotations(source, purpose="evaluate"))) == ["b.jpg"]


@pytest.mark.parametrize(
    ("files", "given"),
    [
        ({"obj.data": "train = data/one.txt\r\nValid=data/two.txt\nnames = data/obj.names"}, ""),
        ({"obj.data": "train = /gone/one.txt\nvalid = two.txt"}, "data/obj.data"),
        ({"train.txt": "data/JPEGImages/a.jpg", "test.txt": "data/JPEGImages/b.jpg"}, "data"),
        ({"pets.yaml": "train: one.txt\nval: two.txt\nnames: [cat]"}, ""),
    ],
)
def test_lists_of_images_are_splits(tmp_path, files, given):
    lists = {"one.txt": "data/JPEGImages/a.jpg", "two.txt": "data\\JPEGImages\\b.jpg"}
    labels = {"labels/a.txt": "0 .5 .5 .5 .5", "labels/b.txt": "0 .5 .5 1 1", "obj.names": "cat"}
    for name, content in (files | lists | labels).items():
        save_text(tmp_path / "data" / name, content)
    for name in ("a.jpg", "b.jpg"):
        save_image(tmp_path / "data" / "JPEGImages" / name)
    assert by_file(read_annotations(tmp_path / given)) == {"a.jpg": [("cat", 20, 15, 60, 45)]}
    test = read_annotations(tmp_path / given, split="test" if "test.txt" in files else "val")
    assert by_file(test) == {"b.jpg": [("cat", 0, 0, 80, 60)]}


def test_the_folders_of_training_runs_are_no_splits(folder):
    save_text(folder / "a.xml", voc_xml())
    save_text(folder / "runs" / "train" / "results.csv", "epoch,loss\n1,0.5")
    save_text(folder / "runs" / "val" / "predictions.json", [{"image_id": 1, "score": 0.5}])
    assert list(by_file(read_annotations(folder))) == ["a.jpg"]
