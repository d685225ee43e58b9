"""Accuracy on quick subsets of the public sets. Each floor is just under the present figure."""

import json
from statistics import fmean

import pytest

import detector
from detector.datasets.annotations import read_annotations


def some(folder, step):
    return sorted(folder.iterdir())[::step]


def subset(annotations, step, path):
    """Every `step`-th image, as a COCO file at `path`."""
    dataset = read_annotations(annotations)
    samples = list(enumerate(dataset.samples[::step]))
    boxes = [
        {
            "image_id": index,
            "category_id": dataset.labels.index(label),
            "bbox": [x, y, r - x, b - y],
        }
        for index, sample in samples
        for (x, y, r, b), label in zip(sample.boxes.tolist(), sample.labels, strict=True)
    ]
    content = {
        "images": [{"id": index, "file_name": str(sample.image)} for index, sample in samples],
        "annotations": boxes,
        "categories": [{"id": index, "name": name} for index, name in enumerate(dataset.labels)],
    }
    path.write_text(json.dumps(content))
    return path


def test_cars(shared_data):
    cars = shared_data / "cars"
    model = detector.train(cars / "train/pos", cars / "train/neg")
    figures = detector.evaluate(model, boxes=cars / "test-scale.json", min_size=34)
    assert figures.ap50 > 0.99
    assert figures.recall > 0.98
    assert figures.precision > 0.85


def test_people(shared_data):
    train, test = shared_data / "people/train", shared_data / "people/test"
    model = detector.train(some(train / "pos", 2), some(train / "neg", 4), margin=(28, 32))
    figures = detector.evaluate(
        model, positives=test / "pos", negatives=some(test / "neg", 4), margin=(15, 19)
    )
    assert figures.detection_rate_at["1e-4"] > 0.875


@pytest.mark.parametrize(
    ("train", "test", "step", "ap50", "ap75"),
    [
        ("cells/ImageSets/Main/train.txt", "cells/ImageSets/Main/val.txt", 3, 0.85, 0.55),
        ("chess/train/_annotations.coco.json", "chess/test/_annotations.coco.json", 1, 0.94, 0.87),
    ],
    ids=["cells", "chess"],
)
def test_boxes(shared_data, tmp_path, train, test, step, ap50, ap75):
    train = subset(shared_data / train, step, tmp_path / "train.json")
    test = subset(shared_data / test, step, tmp_path / "test.json")
    # One seed's figures move by 0.03 on so few images.
    runs = [detector.evaluate(detector.train(boxes=train, seed=n), boxes=test) for n in range(2)]
    assert fmean(each.ap50 for each in runs) > ap50
    assert fmean(each.ap75 for each in runs) > ap75


def test_raccoons_get_deep_features_unasked(shared_data, published, racing, tmp_path):
    train, test = (
        subset(shared_data / f"raccoon/{part}.json", step, tmp_path / f"{part}.json")
        for part, step in (("train", 5), ("test", 2))
    )
    model = detector.train(boxes=train, effort="quick")
    assert model.model.has_network
    assert detector.evaluate(model, boxes=test).ap50 > 0.68


def test_solar_panels_at_any_angle(shared_data):
    model = detector.train(boxes=shared_data / "solar/train", rotation="any")
    figures = detector.evaluate(model, boxes=shared_data / "solar/valid")
    assert figures.oriented_ap50 > 0.68
    assert figures.median_angle_error < 2
