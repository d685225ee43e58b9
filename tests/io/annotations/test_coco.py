import numpy as np
import pytest
from pycocotools import mask as masks
from pycocotools.coco import COCO

from detector.datasets.annotations import read_annotations
from detector.errors import AnnotationError
from tests.files import by_file, regions, save_image, save_text

CAT = ("cat", 10, 20, 30, 45)


@pytest.fixture
def content():
    return {
        "images": [{"id": 0, "file_name": "a.jpg"}, {"id": 1, "file_name": "b.jpg"}],
        "categories": [{"id": 5, "name": "unused"}, {"id": 0, "name": "cat"}],
        "annotations": [{"id": 1, "image_id": 0, "category_id": 0, "bbox": [10, 20, 20, 25]}],
    }


def read(folder, content):
    return read_annotations(save_text(folder / "coco.json", content))


def test_only_the_necessary_keys(folder, content):
    dataset = read(folder, content)
    assert by_file(dataset) == {"a.jpg": [CAT], "b.jpg": []}
    assert (dataset.labels, dataset.category_ids) == (("cat",), {"unused": 5, "cat": 0})
    assert [sample.image_id for sample in dataset.samples] == [0, 1]


@pytest.mark.parametrize(
    "change",
    [
        {"image_id": "0", "category_id": "0"},
        {"image_id": 0.0, "iscrowd": None},
        {"bbox": ["10", "20", "20", "25.0"], "iscrowd": False},
        {"bbox": [30, 45, -20, -25]},
        {"bbox": [], "segmentation": [[10, 20, 15, 22, 12, 30], [30, 45, 25, 40, 28, 30]]},
    ],
)
def test_other_spellings(folder, content, change):
    content["annotations"][0] |= change
    assert by_file(read(folder, content))["a.jpg"] == [CAT]


def test_crowds_and_unknown_categories_are_never_background(folder, content, caplog):
    first = content["annotations"][0]  # so they also repeat its id
    content["annotations"] += [
        first | {"iscrowd": 1, "bbox": [0, 0, 9, 9], "segmentation": {"counts": [1]}},
        first | {"category_id": 9, "bbox": [1, 1, 9, 9]},
        first | {"image_id": 9},
    ]
    dataset = read(folder, content)
    assert by_file(dataset)["a.jpg"] == [CAT]
    assert regions(dataset.samples[0]) == [("cat", 0, 0, 9, 9), (None, 1, 1, 10, 10)]
    assert "annotations[2]" in caplog.text and "annotations[3]" in caplog.text


def test_images_that_share_an_id_are_skipped(folder, content, caplog):
    save_image(folder / "c.jpg")
    content["images"] += [{"id": 1, "file_name": "c.jpg"}, content["images"][0]]
    dataset = read(folder, content)
    assert (by_file(dataset), dataset.skipped) == ({"a.jpg": [CAT]}, ("b.jpg", "c.jpg"))
    assert "shares the id 1" in caplog.text


@pytest.mark.parametrize(
    ("key", "record", "message"),
    [
        ("categories", {"id": 0, "name": "dog"}, "'cat' and 'dog' share the id 0"),
        ("images", {"id": 3}, r"file_name.*images\[2\]"),
        ("annotations", {"image_id": 0, "bbox": [1, 2, 3]}, r"annotations\[1\]: bbox"),
        ("annotations", {"image_id": 0}, r"annotations\[1\] has neither"),
    ],
)
def test_faults_name_the_record(folder, content, key, record, message):
    content[key].append(record)
    with pytest.raises(AnnotationError, match=rf"coco\.json.*{message}"):
        read(folder, content)


def test_the_official_layout(tmp_path, content):
    for split, size in (("train2017", (80, 60)), ("val2017", (90, 60))):
        save_text(tmp_path / "annotations" / f"instances_{split}.json", content)
        save_image(tmp_path / split / "a.jpg", size)
    assert read_annotations(tmp_path).samples[0].size == (80, 60)
    assert read_annotations(tmp_path, purpose="evaluate").samples[0].size == (90, 60)


@pytest.mark.parametrize("name", ["cars/test-scale.json", "chess/test/_annotations.coco.json"])
def test_agrees_with_pycocotools(shared_data, name):
    truth, dataset = COCO(shared_data / name), read_annotations(shared_data / name)
    assert [sample.image_id for sample in dataset.samples] == truth.getImgIds()
    for sample in dataset.samples:
        records = truth.imgToAnns[sample.image_id]
        corners = [[x, y, x + w, y + h] for x, y, w, h in (r["bbox"] for r in records)]
        assert np.array_equal(sample.boxes, np.reshape(corners, (-1, 4)))
        assert sample.labels == tuple(truth.cats[r["category_id"]]["name"] for r in records)


def test_a_list_of_images_alone_gives_their_ids(folder):
    content = {"images": [{"id": 7, "file_name": "a.jpg"}], "categories": [{"id": 2, "name": "x"}]}
    dataset = read_annotations(save_text(folder / "image_info.json", content))
    assert [each.image_id for each in dataset.samples] == [7] and dataset.category_ids == {"x": 2}


@pytest.mark.parametrize("seed", range(20))
def test_a_mask_without_a_bbox_has_the_box_of_its_pixels(folder, content, seed):
    rng, mask = np.random.default_rng(seed), np.zeros((60, 80), np.uint8, order="F")
    (top, bottom), (left, right) = (np.sort(rng.choice(n + 1, 2, False)) for n in mask.shape)
    mask[top * (seed % 2) : bottom if seed % 4 else 60, left:right] = 1
    mask[rng.random(mask.shape) < seed / 100] = 0
    rows, columns = np.nonzero(mask)
    changes = np.flatnonzero(np.diff([0, *mask.ravel("F").tolist(), 2]))
    for counts in (masks.encode(mask)["counts"].decode(), np.diff([0, *changes]).tolist()):
        content["annotations"][0] |= {
            "bbox": None,
            "segmentation": {"size": [60, 80], "counts": counts},
        }
        expected = ("cat", columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)
        assert by_file(read(folder, content))["a.jpg"] == [expected]


def test_cvats_masks_are_objects_and_other_crowds_are_named(folder, content, caplog):
    content["annotations"][0] |= {"iscrowd": 1, "segmentation": {"size": [60, 80], "counts": [1]}}
    assert by_file(read(folder, content))["a.jpg"] == []
    assert "Every annotation is marked as a crowd" in caplog.text
    content["annotations"][0]["attributes"] = {"occluded": False}
    assert by_file(read(folder, content))["a.jpg"] == [CAT]
