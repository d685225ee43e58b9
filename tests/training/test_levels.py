from itertools import chain, repeat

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
    hits = chain([100], repeat(50))
    monkeypatch.setattr(levels, "hits_and_score", lambda *_: (next(hits), 1.0))
    assert windows_of(detector.train(**marked, rounds=1)) == windows_of(untrimmed)


@pytest.mark.parametrize(
    ("allowance", "label", "chosen"),
    [(0, "x", "ad"), (0.011, "x", "bd"), (0.011, "y", "be"), (0.021, "x", "be"), (0.05, "x", "ce")],
)
def test_a_labels_allowance_goes_where_it_saves_the_most(allowance, label, chosen):
    works = {"a": 1000, "b": 500, "c": 450, "-": 100, "d": 90, "e": 40}
    large = list(map(levels._Scan, "xxx", "abc", (0, 0.01, 0.03)))
    small = list(map(levels._Scan, 3 * label, "-de", (0, 0, 0.01)))
    found = levels._within(
        allowance, [large, small], lambda each: sum(works[s.scales] for s in each)
    )
    assert "".join(each.scales for each in found) == chosen


def test_a_level_is_saved_only_when_no_template_scans_it(untrimmed):
    whole = untrimmed.model.templates[0].scales
    fewer = whole.limited(2 * whole.min_size, whole.max_size)
    none, one, both = (
        levels._work((240, 48), [levels._Scan("a", each, 0) for each in pair])
        for pair in [(whole, whole), (whole, fewer), (fewer, fewer)]
    )
    assert none - one == count_windows((240, 48), whole) - count_windows((240, 48), fewer)
    assert one - both > 2 * (none - one)


def test_a_small_saving_is_not_taken_even_if_it_seems_free(marked, untrimmed, monkeypatch):
    monkeypatch.setattr(levels, "_WORTH_A_RISK", 0.95)
    assert windows_of(detector.train(**marked, rounds=1)) == windows_of(untrimmed)


def test_given_sizes_and_levels_are_kept(marked):
    [template] = detector.train(
        **marked, rounds=0, min_size=10, levels_per_octave=3
    ).model.templates
    assert (template.scales.min_size, template.scales.per_octave) == (10, 3)
