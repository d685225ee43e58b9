import numpy as np

from detector.datasets.mosaics import make_mosaics
from detector.datasets.sample import Sample
from detector.features.window import Window


def test_a_mosaic_shows_one_fold_and_no_wide_margin():
    crops = []
    for shade in range(20):
        pixels = np.full((80, 80), 255, np.uint8)
        pixels[15:65, 15:65] = shade
        crops.append(Sample(pixels, "", (80, 80), np.array([[24.0, 24, 56, 56]]), ("a",)))
    tiles = [(shade % 4, crop) for shade, crop in enumerate(crops)]
    mosaics = list(make_mosaics(tiles, Window(("hog",), 4, 8, 8, 8, 8), 32, count=96, seed=0))
    assert len(mosaics) == 4
    for fold, mosaic in mosaics:
        assert set(np.unique(mosaic.image) % 4) == {fold}
        assert mosaic.image.max() < 20
