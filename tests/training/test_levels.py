from itertools import chain, repeat

import numpy as np
import pytest

import detector
from detector.detection.plan import count_windows
from tests import scenes


@pytest.fixture(scope="module")
def marked():
    """Enough small, plain objects for held-out images to be believed."""
    random = np.random.default_rng(0)
    drawn = [scenes.scene(random, ["target"] * 8, 240, 48, (14, 22)) for _ in range(30)]
    images, boxes = zip(*drawn, strict=True)
    return {"images": images, "boxes": boxes}


def test_levels_that_do_not_pay_are_not_scanned(marked, monkeypatch):
    fewer = detector.train(**marked, rounds=1)
    monkeypatch.setattr("detector.training.selection.with_fewest_levels", lambda each, _: each)
    every = detector.train(**marked, rounds=1)
    windows = [count_windows((240, 48), m.model.templates[0].scales) for m in (fewer, every)]
    assert windows[0] < 0.75 * windows[1]
    assert detector.evaluate(fewer, **marked).ap50 > 0.99


def test_a_slight_loss_is_not_believed_if_many_objects_go_unfound(marked, monkeypatch):
    hits = chain([100], repeat(50))
    monkeypatch.setattr("detector.training.levels._hits", lambda *_: next(hits))
    wary = detector.train(**marked, rounds=1)
    monkeypatch.setattr("detector.training.selection.with_fewest_levels", lambda each, _: each)
    every = detector.train(**marked, rounds=1)
    assert wary.model.templates[0].scales == every.model.templates[0].scales


def test_given_sizes_and_levels_are_kept(marked):
    [template] = detector.train(
        **marked, rounds=0, min_size=10, levels_per_octave=3
    ).model.templates
    assert (template.scales.min_size, template.scales.per_octave) == (10, 3)
