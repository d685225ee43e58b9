import numpy as np
import pytest

from detector.errors import DetectorError
from detector.svm import SVC, Kernel, tuning
from detector.svm.folds import assign_folds
from tests.svm.helpers import as_bytes, blobs

GAUSSIAN = Kernel("gaussian")


def test_the_table_is_that_of_plain_cross_validation():
    (rows, labels), groups = blobs(300), np.arange(300) // 4
    found = tuning.search(rows, labels, groups, GAUSSIAN, [0.3, 3], [0.1, 20])
    folds = assign_folds(labels, groups, 3, 0)
    for trial in found.table:
        margins = np.empty(300)
        for held in (folds == fold for fold in range(3)):
            svc = SVC(C=trial.C, gamma=trial.gamma).fit(rows[~held], labels[~held])
            margins[held] = (2 * labels[held] - 1) * svc.decision_function(rows[held])
        assert trial.hinge == pytest.approx(np.maximum(1 - margins, 0).mean(), abs=0.01)
    best = min(found.table, key=lambda trial: trial.error)
    assert len(found.table) == 4 and found.gamma == best.gamma == 0.1


def test_copies_in_one_group_cannot_flatter_a_setting():
    rows, labels = (np.repeat(part, 3, axis=0) for part in blobs(100, distance=0))
    grouped, apart = (
        tuning.search(rows, labels, groups, GAUSSIAN, [10], [5]).table[0].error
        for groups in (np.arange(300) // 3, np.arange(300))
    )
    assert apart < 0.15 and grouped > 0.35


def test_a_large_set_is_sampled_alike_on_any_threads(monkeypatch):
    monkeypatch.setattr(tuning, "MAX_ROWS", 200)
    rows, labels = blobs(1000, classes=4, distance=4)
    problem = as_bytes(rows), labels == 0, np.arange(1000) // 200, GAUSSIAN, [1, 10], [1e-3, 1]
    found = tuning.search(*problem, jobs=1)
    assert (found.rows, found.gamma) == (200, 1e-3)
    assert found == tuning.search(*problem, jobs=None)


@pytest.mark.parametrize(
    ("groups", "costs", "message"),
    [([0] * 120, [1], "several groups"), ([0], [1], "every row"), (range(120), [], "one C")],
)
def test_a_search_that_cannot_be_made_is_explained(groups, costs, message):
    with pytest.raises(DetectorError, match=message):
        tuning.search(*blobs(), groups, GAUSSIAN, costs, [1])
