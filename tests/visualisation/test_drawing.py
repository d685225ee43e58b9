import numpy as np
import pytest

from detector.datasets.detections import Detections, draw
from detector.geometry.boxes import as_boxes
from detector.visualisation.drawing import crop, label_colour
from tests.files import noise


def one(box, label="cat"):
    return Detections(as_boxes(box), np.array([0.9]), np.array([label]))


def test_nothing_found_gives_a_plain_rgb_copy():
    grey = noise(5, 6)
    assert np.array_equal(draw(grey, Detections.empty()), np.dstack([grey] * 3))


def test_the_outline_lies_on_the_box_and_the_caption_above_it():
    pixels = np.zeros((200, 200, 3), np.uint8)
    picture = draw(pixels, one([50, 60, 150, 160]))
    for y, x in [(100, 50), (100, 149), (60, 140), (159, 100)]:
        assert tuple(picture[y, x]) == label_colour("cat")
    assert picture[50:58, 52:80].std(axis=(0, 1)).max() > 20
    assert not picture[64:156, 54:146].any()
    assert not pixels.any()


@pytest.mark.parametrize("seed", range(3))
def test_captions_hide_no_small_object(seed):
    cells = np.random.default_rng(seed).permutation(np.indices((15, 15)).reshape(2, -1).T)[:70]
    boxes = as_boxes(np.hstack([26 * cells, 26 * cells + 20]))
    found = Detections(boxes, np.full(70, 0.9), np.full(70, "washer"))
    is_drawn = draw(np.zeros((390, 390), np.uint8), found).any(axis=2)
    for x, y in 26 * cells:
        assert not is_drawn[y + 2 : y + 18, x + 2 : x + 18].any()
        is_drawn[max(y - 1, 0) : y + 21, max(x - 1, 0) : x + 21] = False
    assert is_drawn.sum() > 3000  # and yet many have captions


@pytest.mark.parametrize("side", [1, 12, 2000])
@pytest.mark.parametrize("label", ["", "Größe 猫\n\udce9", "long" * 100])
def test_any_label_on_any_image(side, label):
    picture = draw(np.zeros((side, side), np.uint8), one([-5, -5, 1e9, 1e9], label))
    assert picture.shape == (side, side, 3) and picture.any()


def test_a_models_labels_get_distinct_colours():
    labels = list("abcdefghijkl")
    colours = np.array([label_colour(label, labels) for label in labels])
    gaps = np.abs(colours[:, None] - colours).sum(axis=2)
    assert gaps[~np.eye(12, dtype=bool)].min() > 40


@pytest.mark.parametrize(
    ("box", "rows", "columns"),
    [
        ([2, 1, 5.4, 3], (1, 3), (2, 5)),
        ([-4, -4, 99, 2], (0, 2), (0, 8)),
        ([9, 9, 9, 9], (5, 6), (7, 8)),
    ],
)
def test_crop(box, rows, columns):
    pixels = noise(6, 8, 3)
    assert np.array_equal(crop(pixels, np.array(box)), pixels[slice(*rows), slice(*columns)])


@pytest.mark.parametrize(("width", "widest"), [(120, 130), (20, 100)])
def test_a_caption_shrinks_with_its_box_but_stays_legible(width, widest):
    box = [500, 500, 500 + width, 700]
    above = draw(np.zeros((1200, 1200), np.uint8), one(box, "black-bishop"))[:495].any(axis=2)
    assert above.any(axis=0).sum() <= widest and above.any(axis=1).sum() >= 5
