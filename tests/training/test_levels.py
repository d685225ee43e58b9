from itertools import cycle

import numpy as np
import pytest

import detector
from detector.detection.plan import count_windows
from detector.training import levels
from tests import scenes


@pytest.fixture(scope="module")
def marked():
    """Enough small, plain objects for held-out images to be believed."""
    random = np.random.default_rng(0)
    drawn = [scenes.scene(random, ["target"] * 8, 240, 48, (14, 22)) for _ in range(30)]
    images, boxes = zip(*drawn, strict=True)
    return {"images": images, "boxes": boxes}


def windows_of(model):
    return count_windows((240, 48), model.model.templates[0].scales)


@pytest.fixture(scope="module")
def untrimmed(marked):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(levels, "_cheaper", lambda *_: [])
        return detector.train(**marked, rounds=1)


def test_levels_that_do_not_pay_are_not_scanned(marked, untrimmed):
    fewer = detector.train(**marked, rounds=1)
    assert windows_of(fewer) < 0.75 * windows_of(untrimmed)
    assert detector.evaluate(fewer, **marked).ap50 > 0.99


def test_a_slight_loss_is_not_believed_if_many_objects_go_unfound(marked, untrimmed, monkeypatch):
    hits = cycle([100, 50])
    monkeypatch.setattr(levels, "hits_and_score", lambda *_: (next(hits), 1.0))
    assert windows_of(detector.train(**marked, rounds=1)) == windows_of(untrimmed)


@pytest.mark.parametrize(
    ("allowance", "chosen"), [(0, "ad"), (0.011, "bd"), (0.021, "be"), (0.05, "ce")]
)
def test_the_allowance_goes_where_it_saves_the_most(allowance, chosen):
    large = [levels._Scan("a", 1000, 0), levels._Scan("b", 500, 0.01), levels._Scan("c", 450, 0.03)]
    small = [levels._Scan("-", 100, 0), levels._Scan("d", 90, 0), levels._Scan("e", 40, 0.01)]
    assert "".join(each.scales for each in levels._within(allowance, [large, small])) == chosen


def test_a_small_saving_is_not_taken_even_if_it_seems_free(marked, untrimmed, monkeypatch):
    monkeypatch.setattr(levels, "_WORTH_A_RISK", 0.95)
    assert windows_of(detector.train(**marked, rounds=1)) == windows_of(untrimmed)


def test_given_sizes_and_levels_are_kept(marked):
    [template] = detector.train(
        **marked, rounds=0, min_size=10, levels_per_octave=3
    ).model.templates
    assert (template.scales.min_size, template.scales.per_octave) == (10, 3)
