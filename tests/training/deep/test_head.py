import numpy as np
import pytest

from detector.datasets.sample import Sample
from detector.features.deep import DEPTH, PooledMap
from detector.model.dense_head import cell_centres, decode_boxes
from detector.training.deep.head import _Cells, _ridge, _targets


@pytest.mark.parametrize("seed", range(5))
def test_the_targets_near_a_centre_decode_to_its_box(seed):
    random, cells = np.random.default_rng(seed), PooledMap(np.zeros((20, 30, DEPTH)), (300, 240))
    corner = random.uniform(0, 100, 2)
    box = np.append(corner, corner + random.uniform(15, 130, 2))
    sample = Sample(None, "", (300, 240), box[None], ("b",))
    targets, weights, _ = _targets(cells, cell_centres(cells), sample, ["a", "b"])
    decoded = decode_boxes(cells, targets, np.flatnonzero(weights))
    assert len(decoded)
    assert decoded == pytest.approx(np.tile(box, (len(decoded), 1)), abs=1e-3)
    assert (targets[:, 4].max(), targets[:, 5].argmax()) == (-1, weights.argmax())


def test_each_folds_coefficients_are_weighted_ridge_regression_without_it():
    random = np.random.default_rng(0)
    values, targets = random.random((90, 6), np.float32), random.random((90, 2), np.float32)
    weights, folds = random.random(90) * (random.random(90) > 0.2), np.arange(90) % 3
    cells = _Cells(values, targets, weights, weights, folds)
    solved = _ridge(cells, lambda rows: rows, targets, weights, 0.5 * np.eye(6))
    assert list(solved) == [None, 0, 1, 2]
    for without, coefficients in solved.items():
        weighted = values.T * weights * (folds != without)
        expected = np.linalg.solve(weighted @ values + 0.5 * np.eye(6), weighted @ targets)
        assert coefficients == pytest.approx(expected.T, abs=1e-4)
