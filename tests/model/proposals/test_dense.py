import numpy as np
import pytest

from detector.features.pyramid import Pyramid
from detector.geometry.overlap import iou
from detector.model.dense_head import cell_centres, describe_cells
from tests import scenes

PIXELS, BOXES = scenes.scene(np.random.default_rng(11), ("target", "flag"))


def test_the_head_is_a_sum_of_gaussians(deep_model):
    generator = deep_model.model.templates[0].generator
    head, cells = generator.head, generator.network.cells(Pyramid(PIXELS))
    inputs = head.projection.apply(describe_cells(cells, cell_centres(cells))).astype(float)
    distances = ((inputs[:, None] - head.vectors) ** 2).sum(axis=2)
    expected = np.exp(-head.gamma * distances) @ head.coefficients.T + head.biases
    assert head.predict(cells) == pytest.approx(expected, abs=0.01)


def test_a_given_box_gets_the_decision_of_the_proposal_on_it(deep_model):
    generators = [each.generator for each in deep_model.model.templates]
    [batch] = generators[0].propose(generators, Pyramid(PIXELS), None)
    for own, (generator, found) in enumerate(zip(generators, batch, strict=True)):
        best = found[found.decisions.argmax()[None]]
        assert iou(best.extract()[1], BOXES[[own]]) > 0.7
        decisions = generator.describe(Pyramid(PIXELS), BOXES).decisions
        assert decisions[own] == best.decisions[0] > decisions[1 - own] + 1
