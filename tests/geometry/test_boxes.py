import numpy as np
import pytest

from detector.datasets.detections import Detections
from detector.geometry.boxes import around, as_boxes, centres, sizes
from detector.geometry.overlap import iou


def test_no_boxes_give_an_empty_table():
    assert iou(as_boxes(), as_boxes([0, 0, 1, 1])).shape == (0, 1)


def test_overlaps_count_pixels():
    corners = np.random.default_rng(0).integers(0, 12, (30, 2, 2))
    boxes = np.sort(corners, axis=1).reshape(-1, 4)
    masks = np.zeros((len(boxes), 12, 12), bool)
    for mask, (x1, y1, x2, y2) in zip(masks, boxes, strict=True):
        mask[y1:y2, x1:x2] = True
    shared, either = (op(masks[:, None], masks).sum(axis=(2, 3)) for op in (np.minimum, np.maximum))
    assert iou(boxes, boxes) == pytest.approx(shared / either.clip(1))


def test_centre_and_size_give_the_box_back():
    boxes = np.random.default_rng(0).normal(size=(20, 4))
    assert around(centres(boxes), sizes(boxes)) == pytest.approx(boxes)


@pytest.mark.parametrize(
    ("which", "labels"),
    [(slice(0), []), (1, ["b"]), ([1, 0], ["b", "a"]), (np.array([True, False]), ["a"])],
)
def test_detections_are_indexed_like_rows(which, labels):
    found = Detections(np.eye(2, 4), np.array([0.9, 0.8]), np.array(["a", "b"]))[which]
    assert found.labels.tolist() == labels
    assert found.boxes.shape == (len(labels), 4)
