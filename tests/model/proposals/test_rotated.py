import numpy as np
import pytest
from msgspec.structs import replace

from detector.features.pyramid import Pyramid
from detector.geometry.overlap import iou
from detector.geometry.rotated import corners, rotate_boxes
from tests import parts


def test_the_cascade_moves_the_best_proposal_onto_its_object(turned_model):
    generator, overlaps = turned_model.model.templates[1].generator, []
    for image, boxes, _ in parts.scenes(3, 8, ("plate",)):
        for each in (replace(generator, regressors=()), generator):
            [[found]] = each.propose([each], Pyramid(image))
            overlaps.append(iou(found[found.decisions.argmax()[None]].extract()[1], boxes).item())
    before, after = np.reshape(overlaps, (-1, 2)).mean(axis=0)
    assert 0.5 < before < after - 0.05
    assert after > 0.85


@pytest.mark.parametrize("period", [90, 180, 360])
def test_the_reported_angle_is_the_nearest_to_zero_of_the_same_rectangle(turned_model, period):
    generator = turned_model.model.templates[0].generator
    generator = replace(generator, orientations=replace(generator.orientations, period=period))
    boxes = rotate_boxes(np.tile([0.0, 0, 30, 10], (50, 1)), np.linspace(-400, 400, 50))
    reported = generator.rotated_boxes(boxes)
    assert np.abs(reported[:, 4]).max() <= period / 2
    assert np.sort(corners(reported), axis=1) == pytest.approx(np.sort(corners(boxes), axis=1))
