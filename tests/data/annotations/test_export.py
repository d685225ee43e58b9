import numpy as np
import pytest
import yaml

from detector.data.annotations import AnnotationWriter, read_annotations
from detector.data.detections import Detections
from detector.data.images import image_size
from detector.errors import DetectorError
from detector.geometry.boxes import as_boxes
from tests.data.helpers import exif, objects, save_image

LABELS = ["no", "é <猫> & co", "007"]


@pytest.mark.parametrize("kind", ["yolo", "voc"])
@pytest.mark.parametrize(
    "names",
    [
        ["deep/only.jpg"],
        ["a.jpg", "a.png", "classes.jpg", "-é #1.2.png", "x/a.jpg", "y/a.jpg"],
        ["train/a.jpg", "test/a.jpg"],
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


def test_yolo_files_are_as_labelimg_expects(folder):
    image = folder / "a.jpg"
    found = Detections(as_boxes([-10, 15, 40, 99]), np.ones(1), np.array(["007"]))
    AnnotationWriter(folder, "yolo", [image], LABELS).write(image, (80, 60), found)
    assert (folder / "a.txt").read_text() == "2 0.25000000 0.62500000 0.50000000 0.75000000\n"
    assert (folder / "classes.txt").read_text("utf-8").splitlines() == LABELS


@pytest.mark.parametrize("kind", ["yolo", "voc"])
def test_corrections_are_never_overwritten(folder, kind):
    first, second = folder / "a.jpg", folder / "b.jpg"
    for image in (first, second):  # a later run may add images
        AnnotationWriter(folder, kind, [image], LABELS).write(image, (80, 60), Detections.empty())
    with pytest.raises(DetectorError, match="may hold corrections"):
        AnnotationWriter(folder, kind, [first], LABELS)


@pytest.mark.parametrize(("out", "place"), [("corrected", "."), ("labels", "../images")])
def test_data_yaml_says_where_yolo_will_find_the_images(tmp_path, out, place):
    image = save_image(tmp_path / "images" / "a.jpg")
    found = Detections(as_boxes([1, 2, 30, 40]), np.ones(1), np.array(["007"]))
    AnnotationWriter(tmp_path / out, "yolo", [image], LABELS).write(image, (80, 60), found)
    settings = yaml.safe_load((tmp_path / out / "data.yaml").read_bytes())
    assert settings == {"train": place, "val": place, "nc": 3, "names": LABELS}
    for purpose in ("train", "evaluate"):
        [sample] = read_annotations(tmp_path / out, purpose=purpose).samples
        assert objects(sample) == objects(found)
