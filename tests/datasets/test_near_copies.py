import cv2
import numpy as np
import pytest

from detector.datasets.near_copies import group_near_copies
from detector.datasets.sample import Sample
from tests import scenes

DRAWN = scenes.targets(12)


def sample(image, boxes, name=""):
    return Sample(image, name, image.shape[1::-1], boxes, ("target",) * len(boxes))


def re_encoded(image, boxes):
    return cv2.imdecode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 30])[1], 1), boxes


def brightened(image, boxes):
    return cv2.convertScaleAbs(image, alpha=1.2, beta=15), boxes


def halved(image, boxes):
    return cv2.resize(image, None, fx=0.5, fy=0.5), boxes / 2


def mirrored(image, boxes):
    return image[:, ::-1].copy(), boxes[:, [2, 1, 0, 3]] * (-1, 1, -1, 1) + (160, 0, 160, 0)


@pytest.mark.parametrize("change", [re_encoded, brightened, halved, mirrored])
def test_a_copy_joins_its_original_and_no_other(change):
    originals = [sample(image, boxes) for image, boxes, _ in DRAWN]
    copies = [sample(*change(image, boxes)) for image, boxes, _ in DRAWN]
    groups = group_near_copies(originals + copies, largest=24)
    assert np.array_equal(groups[:12], groups[12:])
    assert len(set(groups)) == 12


def test_roboflows_copies_are_known_by_name():
    names = ["a_jpg.rf.0f3.jpg", "b_jpg.rf.77c.jpg", "a_jpg.RF.9AB.jpg", "a_jpg.jpg"]
    samples = [
        sample(image, boxes, name) for (image, boxes, _), name in zip(DRAWN, names, strict=False)
    ]
    groups = group_near_copies(samples, largest=4)
    assert groups[0] == groups[2]
    assert len(set(groups)) == 3


def test_a_video_is_cut_into_runs_of_frames():
    wide = scenes.clutter(np.random.default_rng(0), 400, 120)
    frames = [
        sample(wide[:, 3 * n : 3 * n + 160], np.empty((0, 4)), f"f{n}.png") for n in range(40)
    ]
    groups = group_near_copies(frames, largest=10)
    assert np.unique(groups, return_counts=True)[1].max() <= 10
    assert np.count_nonzero(np.diff(groups)) < 10


def test_a_fixed_camera_with_moved_objects_makes_no_copies():
    belt, samples = scenes.clutter(np.random.default_rng(0)), []
    for x in range(0, 140, 20):
        box = np.array([[x, 50.0, x + 10, 60]])
        scenes.paint(image := belt.copy(), "target", box[0])
        samples.append(sample(image, box))
    assert len(set(group_near_copies(samples, largest=7))) == 7
