import numpy as np
import pytest

from detector.svm.folds import assign_folds


@pytest.mark.parametrize("seed", range(5))
def test_groups_stay_whole_and_a_rare_class_reaches_every_fold(seed):
    groups = np.random.default_rng(seed).permutation(300) // 10
    labels = (groups < 3) & (np.arange(300) % 5 > 0)
    folds = assign_folds(labels, groups, 3, seed)
    assert len(set(zip(groups, folds, strict=True))) == 30
    assert set(folds[labels]) == {0, 1, 2}
    assert np.bincount(folds).tolist() == [100, 100, 100]
