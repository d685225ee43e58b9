import numpy as np
import pytest
import yaml

from detector.datasets.annotations import read_annotations
from detector.datasets.detections import Detections
from detector.errors import DetectorError
from detector.export.detections import AnnotationWriter
from detector.geometry.boxes import as_boxes
from detector.io.images.files import image_size
from tests.files import exif, objects, save_image

LABELS = ["no", "é <猫> & co", "007"]


def write(folder, kind, found, searched=()):
    with AnnotationWriter(folder, kind, list(found), LABELS, searched).stage() as save:
        for image, each in found.items():
            save(image, image_size(image) if image.exists() else (80, 60), each)


@pytest.mark.parametrize("kind", ["yolo", "voc"])
@pytest.mark.parametrize(
    "names",
    [
        ["deep/only.jpg"],
        ["a.jpg", "a.png", "classes.jpg", "-é #1.2.png", "x/a.jpg", "y/a.jpg"],
        ["images/a.jpg", "annotations/a.jpg"],
    ],
)
def test_round_trip(tmp_path, kind, names):
    rng = np.random.default_rng(0)
    images = [save_image(tmp_path / "in" / name, exif=exif(6)) for name in names]
    written = {}
    for index, image in enumerate(images):
        count = (index + 2) % 4
        corners = rng.integers(0, 30, (count, 2))
        boxes = as_boxes(np.hstack([corners, corners + rng.integers(1, 30, (count, 2))]))
        written[image] = Detections(boxes, np.ones(count), rng.choice(LABELS, count))
    write(tmp_path / "out", kind, written)
    dataset = read_annotations(tmp_path / "out", images=tmp_path / "in", strict=True)
    assert {sample.image: objects(sample) for sample in dataset.samples} == {
        image: objects(found) for image, found in written.items()
    }


def test_yolo_files_are_as_labelimg_expects(tmp_path):
    image = tmp_path / "a.jpg"
    found = Detections(as_boxes([-10, 15, 40, 99]), np.ones(1), np.array(["007"]))
    write(tmp_path, "yolo", {image: found})
    assert (tmp_path / "a.txt").read_text() == "2 0.25000000 0.62500000 0.50000000 0.75000000\n"
    assert (tmp_path / "classes.txt").read_text("utf-8").splitlines() == LABELS


@pytest.mark.parametrize("kind", ["yolo", "voc"])
def test_corrections_are_never_overwritten(tmp_path, kind):
    first, second = tmp_path / "a.jpg", tmp_path / "b.jpg"
    for image in (first, second):  # a later run may add images
        write(tmp_path, kind, {image: Detections.empty()})
    with pytest.raises(DetectorError, match="may hold corrections"):
        AnnotationWriter(tmp_path, kind, [first], LABELS)


@pytest.mark.parametrize(("out", "place"), [("corrected", "."), ("labels", "../images")])
def test_data_yaml_says_where_yolo_will_find_the_images(tmp_path, out, place):
    image = save_image(tmp_path / "images" / "a.jpg")
    found = Detections(as_boxes([1, 2, 30, 40]), np.ones(1), np.array(["007"]))
    write(tmp_path / out, "yolo", {image: found})
    settings = yaml.safe_load((tmp_path / out / "data.yaml").read_bytes())
    assert settings == {"train": place, "val": None, "names": LABELS}
    for purpose in ("train", "evaluate"):
        [sample] = read_annotations(tmp_path / out, purpose=purpose).samples
        assert objects(sample) == objects(found)


@pytest.mark.parametrize("out", ["corrected", "labels"])
@pytest.mark.parametrize("kind", ["yolo", "voc"])
@pytest.mark.parametrize("names", [("train", "test"), ("train", "Valid"), ("may", "test")])
def test_images_in_split_folders_are_not_pooled(tmp_path, kind, names, out):
    images = [save_image(tmp_path / "images" / name / "a.jpg") for name in names]
    found = [Detections(as_boxes([1, 2, 9, 9]), np.ones(1), np.array([label])) for label in LABELS]
    write(tmp_path / out, kind, dict(zip(images, found, strict=False)))
    for purpose, image, label in zip(("train", "evaluate"), images, LABELS, strict=False):
        dataset = read_annotations(tmp_path / out, images=tmp_path / "images", purpose=purpose)
        assert [(each.image, each.labels) for each in dataset.samples] == [(image, (label,))]


@pytest.mark.parametrize(
    ("searched", "out", "expected"),
    [
        ("images", "labels", "labels/train/a.txt"),
        (".", "labels", "labels/train/a.txt"),
        ("images", "labels/train", "labels/train/a.txt"),
        ("images", "images", "images/train/a.txt"),
        ("images", "images/train", "images/train/a.txt"),
        ("images", "other", "other/train/a.txt"),
    ],
)
def test_a_lone_subfolder_is_mirrored(tmp_path, searched, out, expected):
    image = save_image(tmp_path / "images/train/a.jpg")
    write(tmp_path / out, "yolo", {image: Detections.empty()}, [tmp_path / searched])
    assert list(tmp_path.rglob("a.txt")) == [tmp_path / expected]
