import numpy as np
import pytest

from detector.geometry.boxes import around
from detector.model.dense_head import CENTRE, INPUTS, OUTPUTS, SMALLER, decode_boxes
from detector.training.deep.head import _make_targets, initial_parameters, loss_and_gradient


def targets_at(places, step, boxes, is_finest=False):
    flags = np.full(len(places), is_finest), np.zeros(len(places), bool)
    return _make_targets(np.array(places, float), np.full(len(places), step), *flags, boxes)


@pytest.mark.parametrize("seed", range(5))
def test_the_targets_near_a_centre_decode_to_its_box(seed):
    random = np.random.default_rng(seed)
    boxes = around(np.array([[10.0, 10], [30, 20]]), random.uniform(4, 9, (2, 2)))
    places = np.array([[10.0, 10], [30, 20]]) + random.normal(0, 0.5, (2, 2))
    targets = targets_at(places, 2, boxes)
    assert decode_boxes(targets, places, 2, False) == pytest.approx(boxes)
    assert targets[:, CENTRE].min() > 0.4


def test_an_object_belongs_to_the_level_of_its_size_or_else_to_the_finest():
    box = around(np.array([[16.0, 16]]), np.array([6.0, 6]))
    fine, own, coarse = (targets_at([(16, 16)], step, box)[0] for step in (0.5, 2, 8))
    assert [each[CENTRE].round(2) for each in (fine, own, coarse)] == [0, 1, 0]
    assert [each[SMALLER] for each in (fine, own, coarse)] == [0, 0, 1]
    assert targets_at([(16, 16)], 8, box, is_finest=True)[0, CENTRE] == 1


@pytest.mark.parametrize("is_rotated", [False, True])
def test_the_gradient_is_the_slope_of_the_loss(is_rotated):
    random = np.random.default_rng(0)
    parameters = initial_parameters(random).astype(float)
    batch = random.normal(size=(6, INPUTS)), random.random((6, OUTPUTS)) / 2, is_rotated
    gradient = loss_and_gradient(parameters, *batch)[1]
    for direction in random.normal(0, 1e-7, (3, len(parameters))):
        above, below = (loss_and_gradient(parameters + k * direction, *batch)[0] for k in (1, -1))
        assert (above - below) / 2 == pytest.approx(gradient @ direction, rel=1e-4)
