from collections import Counter

import numpy as np

from detector.config import Settings
from detector.data.sample import Sample
from detector.training.geometry import crop_target
from detector.training.mosaics import make_mosaics
from detector.training.sources import deal


def test_a_rare_label_is_spread_over_the_folds():
    labels = [("common",)] * 36 + [("common", "rare")] * 4
    sources = deal([Sample(None, "", (9, 9), labels=each) for each in labels], [], seed=0)
    assert sorted(source.fold for source in sources[36:]) == [0, 1, 2, 3]
    assert set(Counter(source.fold for source in sources).values()) == {10}


def test_a_mosaic_shows_one_fold_and_no_wide_margin():
    crops = []
    for shade in range(20):
        pixels = np.full((80, 80), 255, np.uint8)
        pixels[15:65, 15:65] = shade
        crops.append(Sample(pixels, "", (80, 80), np.array([[24.0, 24, 56, 56]]), ("a",)))
    sources = deal([], crops, seed=0)
    mosaics = make_mosaics(sources, crop_target("a", crops, Settings()), seed=0)
    assert len(mosaics) == 4
    for mosaic in mosaics:
        assert {sources[shade].fold for shade in np.unique(mosaic.sample.image)} == {mosaic.fold}
