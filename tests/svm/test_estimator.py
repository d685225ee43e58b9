import pickle
import subprocess
import sys

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from detector.errors import DetectorError, SettingsError
from detector.svm import SVC, Fisher, LinearProgram, LogisticRegression, Perceptron
from tests.svm.helpers import blobs

WEIGHT_IS_REPETITION = [
    "check_sample_weight_equivalence_on_dense_data",
    "check_sample_weight_equivalence_on_sparse_data",
]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("estimator", "why_weight_is_not_repetition"),
    [
        (SVC(tol=1e-10), None),  # those checks compare scores to seven digits
        (SVC(kernel="linear", probability=True), "the folds differ"),
        (Fisher(), None),
        (LogisticRegression(), None),
        (Perceptron(), "the order of corrections differs"),
        (LinearProgram(soft=True), "many planes are optimal"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_scikit_learns_checks_pass(estimator, why_weight_is_not_repetition):
    results = check_estimator(estimator, on_fail=None)
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    assert len(results) > 50
    assert set(failed) <= set(WEIGHT_IS_REPETITION if why_weight_is_not_repetition else []), failed


def test_a_pipeline_can_be_searched():
    rows, labels = blobs(classes=3, distance=4)
    pipeline = make_pipeline(StandardScaler(), SVC())
    search = GridSearchCV(pipeline, {"svc__gamma": [1000, 0.1]}, cv=3).fit(rows * 500, labels)
    assert search.best_params_ == {"svc__gamma": 0.1}
    assert search.best_score_ > 0.95


def test_a_clone_has_the_settings_and_nothing_learned():
    svc = SVC(C=np.inf, class_weight={1: 2}).fit(*blobs(distance=9))
    assert clone(svc).get_params() == svc.get_params()
    assert not hasattr(clone(svc), "support_")
    with pytest.raises(SettingsError, match="nu"):
        svc.set_params(nu=0.5)


class Frame:
    """As much of a DataFrame as a classifier looks at."""

    def __init__(self, rows, columns):
        self.rows, self.columns = rows, list(columns)

    def __array__(self, dtype=None, copy=None):
        return self.rows


@pytest.mark.parametrize("kind", [SVC, Fisher])
def test_columns_must_be_those_that_were_fitted(kind):
    rows, labels = np.array([[0.0, 5], [1, 6], [5, 0], [7, 1]]), [0, 0, 1, 1]
    fitted = kind().fit(Frame(rows, "ab"), labels)
    assert fitted.predict(Frame(rows, "ab")).tolist() == fitted.predict(rows).tolist() == labels
    for columns, message in (("ba", "same order"), ("ac", "unseen at fit time:\n- c")):
        with pytest.raises(DetectorError, match=message):
            fitted.predict(Frame(rows, columns))
    assert not hasattr(fitted.fit(rows, labels), "feature_names_in_")


def test_use_before_fitting_raises_both_libraries_errors():
    with pytest.raises(NotFittedError) as raised:
        SVC().predict([[0.0]])
    for error in (raised.value, pickle.loads(pickle.dumps(raised.value))):
        assert isinstance(error, DetectorError) and isinstance(error, NotFittedError)


def test_nothing_needs_scikit_learn():
    program = """
import sys
sys.modules["sklearn"] = None
from detector import svm
from detector.errors import DetectorError
from detector.svm import tuning
from detector.svm.libsvm import tools
for kind in svm.SVC, svm.Fisher, svm.Perceptron, svm.LogisticRegression, svm.LinearProgram:
    try:
        kind().predict([[0.0]])
    except DetectorError:
        print(*kind().fit([[0.0], [1.0]], ["a", "b"]).predict([[-0.2], [1.2]]))
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout == "a b\n" * 5, done.stderr
