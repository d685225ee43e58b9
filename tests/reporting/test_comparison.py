import numpy as np
import pytest

from detector.config import CLASSIFIERS
from detector.errors import DetectorError
from detector.reporting.comparison import compare
from tests import scenes


def test_every_classifier_is_scored_on_the_same_windows(crop_folders):
    rows = compare(crop_folders / "train/pos", crop_folders / "train/neg", object_cells=36)
    assert tuple(row.classifier for row in rows) == CLASSIFIERS
    assert min(row.auc for row in rows) > 0.98
    kernels = [row.classifier for row in rows if row.support_vectors]
    assert kernels == ["gaussian", "poly", "sigmoid"]


def test_too_few_images_are_refused():
    random = np.random.default_rng(0)
    with pytest.raises(DetectorError, match="Too few images"):
        compare([scenes.crop(random)], [scenes.clutter(random)])
