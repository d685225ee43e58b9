import cv2
import numpy as np

from tests import belts, scenes


def test_images_without_boxes_do_not_describe_the_camera(tmp_path):
    trays = [belts.tray(seed) for seed in range(6)]
    plain = [(np.full((96, 96, 3), 9 * k, np.uint8), np.empty((0, 4)), []) for k in range(12)]
    model = scenes.trained_on(tmp_path, trays + plain, effort="quick")
    assert model.model.domain.usual_size.tolist() == [320, 240]
    assert "blurred" in model.examine(cv2.GaussianBlur(belts.tray(100)[0], (0, 0), 6)).warning


def test_replacing_every_label_forgets_the_earlier_camera(belt_model, tmp_path):
    image, truth, labels = belts.tray(0)
    tray = belts.resized(image, 2, 2), 2 * truth, labels
    model = scenes.trained_on(tmp_path, [tray], start_from=belt_model, effort="quick")
    assert model.model.domain.sizes.tolist() == [[640, 480]]


def test_a_label_from_grey_images_does_not_make_grey_familiar(belt_model, tmp_path):
    image, truth, _ = belts.tray(0)
    tray = scenes.as_grey(image), truth, ["ring"] * 6
    model = scenes.trained_on(tmp_path, [tray], start_from=belt_model, effort="quick")
    assert "grey" in model.examine(scenes.as_grey(belts.tray(100)[0])).warning
