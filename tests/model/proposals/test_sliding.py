import numpy as np
import pytest
from scipy.ndimage import maximum_filter

from detector.errors import ImageError
from detector.features.pyramid import Pyramid
from detector.features.window import Window
from detector.model.linear_stage import LinearStage
from tests import scenes
from tests.model.proposals.helpers import TALL, WIDE, sliding

IMAGE = Pyramid(scenes.scene(np.random.default_rng(0))[0])


def propose(features, columns, threshold=-np.inf, tolerance=np.inf, largest=None):
    """A generator with random weights, and its proposals."""
    window = Window(features, 4, columns, 5, 4, 4)
    weights = np.random.default_rng(0).normal(size=window.length) * (window.mask > 0)
    linear = LinearStage.rounded(weights / 1000, 0, np.zeros(window.length))
    limits = {"low_threshold": threshold, "peak_tolerance": tolerance}
    generator = sliding(window, 16, largest, linear=linear, **limits)
    [[found]] = generator.propose([generator], IMAGE)
    return generator, found


@pytest.mark.parametrize("columns", [5, 6])
@pytest.mark.parametrize("features", [("hog",), ("colour", "hog"), ("pixels",), ("hog", "pixels")])
def test_a_window_scored_alone_gets_the_score_of_the_scan(features, columns):
    generator, found = propose(features, columns)
    assert len(found) == generator.count_windows(IMAGE.size) > 1000
    assert np.array_equal(generator.linear.decide(found.extract()[0]), found.decisions)


def test_describing_a_proposals_box_gives_the_proposal():
    generator, found = propose(("colour", "hog"), 6, largest=16)
    vectors, boxes = found.extract()
    described = generator.describe(IMAGE, boxes)
    assert np.abs(described.extract()[0] - vectors.astype(int)).mean() < 0.1
    assert np.corrcoef(described.decisions, found.decisions)[0, 1] > 0.999


def test_a_window_passes_if_it_is_over_the_threshold_and_near_its_best_neighbour():
    _, every = propose(("hog",), 6, largest=16)
    boxes = every.extract()[1]
    grid = every.decisions.reshape(len(set(boxes[:, 1])), -1)
    threshold, tolerance = np.median(grid), grid.std()
    expected = (grid >= threshold) & (grid + tolerance >= maximum_filter(grid, 3, mode="nearest"))
    _, some = propose(("hog",), 6, threshold, tolerance, largest=16)
    assert 0 < len(some) < (grid >= threshold).sum()
    assert np.array_equal(some.extract()[1], boxes[expected.ravel()])


def test_an_image_smaller_than_the_object_has_no_level():
    assert TALL.scan((200, 95)).strides == ()
    assert TALL.scan((40, 96)).strides[0] == 8


def test_enlarging_past_the_limit_is_refused():
    with pytest.raises(ImageError, match="Raise the smallest size"):
        TALL.with_sizes(1, None).count_windows((4000, 3000))


@pytest.mark.parametrize(
    ("given", "used"),
    [
        ((None, None), (20, 80)),
        ((30, 40), (30, 40)),
        ((60, None), (60, None)),
        ((10, None), (10, 80)),
        ((None, 9), (9, 9)),
    ],
)
def test_a_given_size_overrules_the_learned_ones(given, used):
    generator = WIDE.with_sizes(*given)
    assert (generator.min_size, generator.max_size) == used
