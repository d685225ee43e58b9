import sys
from types import SimpleNamespace

import numpy as np
import pytest

from detector.features import DEEP, FEATURES, extractor
from detector.features.extractor import Extractor, Map, extractors
from detector.features.pyramid import Pyramid
from detector.features.warping import warp_windows
from detector.features.window import Window
from detector.reporting.glyphs import draw_vector
from tests.model.proposals.test_sliding import propose

NOISE = Pyramid(np.random.default_rng(0).choice(np.uint8([0, 255]), (60, 60, 3)))
BOX = np.array([[20.0, 20, 36, 36]])


class Brightest(Extractor):
    def __init__(self, depth):
        self.map = Map("brightest", depth)

    def extract(self, pyramid, sample, cell, out):
        grey = sample(pyramid.grey, cell, 0).reshape(len(out), cell, -1, cell)
        out[..., 0] = grey.max(axis=(1, 3)) // 2


@pytest.mark.parametrize("name", [name for name in FEATURES if name != DEEP])
def test_each_feature_gives_bytes_up_to_127_and_can_be_drawn(name):
    window = Window((name,), 4, 4, 4, 4, 4)
    [vector] = warp_windows(NOISE, window, BOX)
    assert 0 < vector.max() <= 127
    assert draw_vector(window, vector).any()


def test_no_two_features_claim_one_channel():
    owned = [(e.map, n) for e in extractors(FEATURES) for n in range(e.map.depth)[e.channels]]
    assert len(set(owned)) == len(owned)


@pytest.mark.parametrize(("depth", "beside"), [(1, ()), (32, ()), (64, ()), (3, ("hog",))])
def test_a_new_feature_needs_only_a_module_and_a_name(monkeypatch, depth, beside):
    module = SimpleNamespace(EXTRACTOR=Brightest(depth))
    monkeypatch.setitem(sys.modules, "detector.features.brightest", module)
    monkeypatch.setattr(extractor, "FEATURES", (*FEATURES, "brightest"))
    generator, found = propose((*beside, "brightest"), columns=depth % 5 + 4, largest=20)
    assert found.decisions.std() > 0
    assert np.array_equal(generator.linear.decide(found.extract()[0]), found.decisions)
    assert draw_vector(generator.window, found.extract()[0][0]).any()
