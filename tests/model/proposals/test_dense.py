import numpy as np

from detector.features.pyramid import Pyramid
from detector.geometry.overlap import best_iou
from tests import scenes

PIXELS, BOXES = scenes.scene(np.random.default_rng(11), ("target", "flag"))


def test_the_best_proposals_are_the_objects_of_every_label(deep_model):
    generators = [each.generator for each in deep_model.model.templates]
    [[first, second]] = generators[0].propose(generators, Pyramid(PIXELS))
    assert first is second
    assert best_iou(BOXES, first[:4].extract()[1]).min() > 0.7


def test_a_given_box_is_judged_by_what_lies_under_it(deep_model):
    generator, empty = (
        deep_model.model.templates[0].generator,
        scenes.clutter(np.random.default_rng(0)),
    )
    on_objects, elsewhere = (generator.describe(Pyramid(each), BOXES) for each in (PIXELS, empty))
    assert on_objects.decisions.min() > generator.threshold > elsewhere.decisions.max()
