import numpy as np

from detector.features.pyramid import Pyramid
from detector.refinement.descent import SideExamples, cut_examples, descend, pretrained_parameters
from detector.refinement.network import predict
from detector.refinement.patches import make_inputs
from detector.runtime.threads import limit_threads
from tests import scenes


def examples(seed, padding):
    """Of targets whose boxes are drawn so many pixels too wide on the left."""
    random = np.random.default_rng(seed)
    return SideExamples.joined([
        cut_examples(Pyramid(image), None, box.repeat(20, 0) - (padding, 0, 0, 0), random)
        for image, box, _ in scenes.targets(10, seed)
    ])  # fmt: skip


def error(parameters, patches):
    return np.abs(predict(parameters, make_inputs(patches)).shifts - patches.shifts).mean(axis=0)


def test_the_pretrained_network_finds_the_sides_of_new_shapes():
    test = examples(1, padding=0)
    assert error(pretrained_parameters(False), test).mean() < np.abs(test.shifts).mean() / 3


def test_descent_learns_how_the_user_draws_boxes_on_any_number_of_threads():
    start, training, test, learned = (
        pretrained_parameters(False),
        examples(0, 6),
        examples(1, 6),
        [],
    )
    for jobs in (1, 2):
        with limit_threads(jobs):
            random = np.random.default_rng(0)
            learned.append(descend(start, training, np.arange(200), 1600, 0.005, random))
    assert np.array_equal(*learned)
    assert error(learned[0], test)[3] < error(start, test)[3] / 2
