import logging
from collections import Counter

import numpy as np
import pytest

from detector.datasets.sample import Sample
from detector.errors import ImageError
from detector.model.proposals import sliding
from detector.training.dataset import split_into_folds
from tests import scenes


def test_a_rare_label_is_spread_over_the_folds():
    random, labels = np.random.default_rng(0), [("common",)] * 36 + [("common", "rare")] * 4
    samples = [
        Sample(
            scenes.clutter(random), "", (160, 120), np.tile([0.0, 0, 9, 9], (len(each), 1)), each
        )
        for each in labels
    ]
    sources = split_into_folds(samples, [], seed=0)
    assert sorted(source.fold for source in sources[36:]) == [0, 1, 2, 3]
    assert set(Counter(source.fold for source in sources).values()) == {10}


def test_an_image_too_large_to_scan_is_named_and_skipped(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(sliding, "MAX_LEVEL_PIXELS", 500_000)
    drawn = scenes.targets(6) + scenes.targets(1, width=900, height=700)
    assert scenes.trained_on(tmp_path, drawn, rounds=0).labels == ("target",)
    assert "7.png: Finding objects" in caplog.text
    with pytest.raises(ImageError, match=r"7\.png"):
        scenes.trained_on(tmp_path, drawn, strict=True)


def test_boxes_beyond_reach_are_named(tmp_path, caplog):
    drawn = scenes.targets(8)
    drawn[2] = (drawn[2][0], [[0, 30, 18, 70]], ["target"])
    with caplog.at_level(logging.INFO, "detector"):
        scenes.trained_on(tmp_path, drawn, max_size=20, rounds=0)
    assert "scanned leave out 8 boxes of target" in caplog.text
    assert "Not learning from 1 box of target" in caplog.text
