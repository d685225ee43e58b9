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
    writer = AnnotationWriter(tmp_path / "out", kind, images, LABELS)
    written = {}
    for index, image in enumerate(images):
        count = (index + 2) % 4
        corners = rng.integers(0, 30, (count, 2))
        boxes = as_boxes(np.hstack([corners, corners + rng.integers(1, 30, (count, 2))]))
        found = Detections(boxes, np.ones(count), rng.choice(LABELS, count))
        writer.write(image, image_size(image), found)
        written[image] = objects(found)
    dataset = read_annotations(tmp_path / "out", images=tmp_path / "in", strict=True)
    assert {sample.image: objects(sample) for sample in dataset.samples} == written


def test_yolo_files_are_as_labelimg_expects(tmp_path):
    image = tmp_path / "a.jpg"
    found = Detections(as_boxes([-10, 15, 40, 99]), np.ones(1), np.array(["007"]))
    AnnotationWriter(tmp_path, "yolo", [image], LABELS).write(image, (80, 60), found)
    assert (tmp_path / "a.txt").read_text() == "2 0.25000000 0.62500000 0.50000000 0.75000000\n"
    assert (tmp_path / "classes.txt").read_text("utf-8").splitlines() == LABELS


@pytest.mark.parametrize("kind", ["yolo", "voc"])
def test_corrections_are_never_overwritten(tmp_path, kind):
    first, second = tmp_path / "a.jpg", tmp_path / "b.jpg"
    for image in (first, second):  # a later run may add images
        AnnotationWriter(tmp_path, kind, [image], LABELS).write(image, (80, 60), Detections.empty())
    with pytest.raises(DetectorError, match="may hold corrections"):
        AnnotationWriter(tmp_path, kind, [first], LABELS)


@pytest.mark.parametrize(("out", "place"), [("corrected", "."), ("labels", "../images")])
def test_data_yaml_says_where_yolo_will_find_the_images(tmp_path, out, place):
    image = save_image(tmp_path / "images" / "a.jpg")
    found = Detections(as_boxes([1, 2, 30, 40]), np.ones(1), np.array(["007"]))
    AnnotationWriter(tmp_path / out, "yolo", [image], LABELS).write(image, (80, 60), found)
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
    writer = AnnotationWriter(tmp_path / out, kind, images, LABELS)
    for image, label in zip(images, LABELS, strict=False):
        writer.write(
            image, (80, 60), Detections(as_boxes([1, 2, 9, 9]), np.ones(1), np.array([label]))
        )
    for purpose, image, label in zip(("train", "evaluate"), images, LABELS, strict=False):
        dataset = read_annotations(tmp_path / out, images=tmp_path / "images", purpose=purpose)
        assert [(each.image, each.labels) for each in dataset.samples] == [(image, (label,))]
