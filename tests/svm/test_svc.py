import itertools
import signal
import tracemalloc

import numpy as np
import pytest
from scipy.sparse import coo_array, csc_matrix, csr_array
from sklearn.svm import SVC as LibsvmSVC

from detector.errors import DetectorError
from detector.svm import SVC, ConvergenceWarning, Kernel, NotSeparableError
from detector.svm.points import Tile
from tests.svm.helpers import KERNELS, as_bytes, assert_optimal, blobs, kernel_matrix, settings_of

XOR = np.array([[1.0, 1], [-1, -1], [1, -1], [-1, 1]]), np.array([0, 0, 1, 1])


def test_six_points_have_the_known_hard_margin():
    rows = [[-2, -1], [-1, -1], [-1, -2], [1, 1], [1, 2], [2, 1]]
    svc = SVC(kernel="linear", C=np.inf).fit(rows, list("aaabbb"))
    assert svc.support_.tolist() == [1, 3]
    assert svc.support_vectors_.tolist() == [[-1, -1], [1, 1]]
    assert svc.dual_coef_[0] == pytest.approx([-0.25, 0.25])
    assert svc.coef_[0] == pytest.approx([0.5, 0.5])
    assert svc.intercept_[0] == pytest.approx(0)
    assert svc.margin_[0] == pytest.approx(8**0.5)
    assert [*svc.primal_objective_, *svc.dual_objective_] == pytest.approx([0.25, 0.25])
    assert svc.kkt_violation_[0] == pytest.approx(0)
    assert svc.predict([[-1, 0], [3, 0]]).tolist() == ["a", "b"]


def test_xor_has_the_known_multipliers():
    quadratic = SVC(kernel="poly", degree=2, gamma=1, coef0=1, C=np.inf, tol=1e-7).fit(*XOR)
    assert np.abs(quadratic.dual_coef_[0]) == pytest.approx([1 / 8] * 4)
    gaussian = SVC(gamma=0.25, C=np.inf, tol=1e-7).fit(*XOR)
    assert np.abs(gaussian.dual_coef_[0]) == pytest.approx([(1 - np.exp(-1)) ** -2] * 4, rel=1e-5)
    assert not hasattr(gaussian, "coef_")


@pytest.mark.parametrize(
    ("kernel", "problem"),
    [("linear", XOR), ("linear", blobs(1200)), ("gaussian", ([[0], [0], [1]], [0, 1, 1]))],
)
def test_a_hard_margin_that_does_not_exist_is_reported(kernel, problem):
    with pytest.raises(NotSeparableError, match="finite C"):
        SVC(kernel=kernel, C=np.inf).fit(*problem)


@pytest.mark.parametrize("kernel", ["linear", "poly", "gaussian", "sigmoid"])
def test_duplicates_with_opposite_labels_end_at_their_bounds(kernel):
    rows = blobs(20)[0]
    svc = SVC(kernel=kernel, C=3).fit(np.vstack([rows, rows]), [0] * 20 + [1] * 20)
    assert svc.kkt_violation_[0] <= svc.tol
    assert svc.dual_objective_[0] >= 40 * 3 - 0.1


def test_an_indefinite_sigmoid_kernel_ends_at_a_kkt_point():
    (rows, labels), kernel = blobs(800), Kernel("sigmoid", 2.0, coef0=1.0)
    matrix = kernel_matrix(kernel, rows, rows)
    assert np.linalg.eigvalsh(matrix)[0] < -1
    svc, beta = SVC(C=5, **settings_of(kernel)).fit(rows, labels), np.zeros(800)
    beta[svc.support_] = svc.dual_coef_[0]
    assert_optimal(matrix, 2.0 * labels - 1, 5, beta, svc.intercept_[0], 2e-3)


@pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: kernel.name)
@pytest.mark.parametrize(("classes", "shape"), [(2, "ovr"), (4, "ovr"), (4, "ovo")])
def test_scores_are_libsvms(kernel, classes, shape):
    rows, labels = blobs(700, classes=classes)
    weights = np.random.default_rng(0).uniform(0.5, 2, 700)
    settings = settings_of(kernel) | {"tol": 1e-5, "class_weight": {1: 2.5}}
    ours, theirs = (
        kind(decision_function_shape=shape, **settings).fit(rows, labels, weights)
        for kind in (SVC, LibsvmSVC)
    )
    rows = rows[:100]
    scores = ours.decision_function(rows), theirs.decision_function(rows)
    np.testing.assert_allclose(*scores, atol=5e-3)
    np.testing.assert_array_equal(ours.predict(rows), theirs.predict(rows))
    if kernel.name == "linear":
        np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=2e-3)


@pytest.mark.parametrize("settings", [{}, {"gamma": "auto"}, {"class_weight": "balanced"}])
def test_named_settings_mean_what_they_do_in_scikit_learn(settings):
    rows, labels = blobs(classes=4)
    ours, theirs = (kind(**settings).fit(rows, labels > 0) for kind in (SVC, LibsvmSVC))
    scores = ours.decision_function(rows), theirs.decision_function(rows)
    np.testing.assert_allclose(*scores, atol=5e-3)


@pytest.mark.parametrize(
    "convert",
    [
        csr_array,
        csc_matrix,
        coo_array,
        np.asfortranarray,
        np.uint8,
        np.float32,
        np.ndarray.tolist,
        lambda rows: np.float32(rows + 1e6),
        lambda rows: np.float32(rows * 1e20),
        lambda rows: np.float32(rows * 1e-25),
    ],
)
def test_the_form_offset_and_unit_of_the_rows_do_not_matter(convert):
    rows, labels = blobs()
    rows = as_bytes(rows).astype(float)
    expected = SVC(tol=1e-6).fit(rows, labels).decision_function(rows)
    found = SVC(tol=1e-6).fit(convert(rows), labels).decision_function(convert(rows))
    np.testing.assert_allclose(found, expected, atol=1e-4)


@pytest.mark.parametrize("convert", [as_bytes, np.float32])
@pytest.mark.parametrize(("classes", "cache_size"), [(2, 1), (3, 2), (3, 200)])
def test_results_do_not_depend_on_the_threads(convert, classes, cache_size):
    rows, labels = blobs(2400, 20, classes)
    one, many = (SVC(cache_size=cache_size, n_jobs=n).fit(convert(rows), labels) for n in (1, -1))
    np.testing.assert_array_equal(one.dual_coef_, many.dual_coef_)
    np.testing.assert_array_equal(*(svc.decision_function(convert(rows)) for svc in (one, many)))


def test_a_warm_start_saves_steps_and_finds_the_same_function():
    rows, labels = blobs(900)
    earlier, alpha = SVC(gamma=0.2).fit(rows[:880], labels[:880]), np.zeros(900)
    alpha[earlier.support_] = np.abs(earlier.dual_coef_[0])
    cold, warm = (SVC(gamma=0.2).fit(rows, labels, initial_alpha=a) for a in (None, alpha))
    assert warm.n_iter_[0] < cold.n_iter_[0]
    scores = warm.decision_function(rows), cold.decision_function(rows)
    np.testing.assert_allclose(*scores, atol=5e-3)


def test_the_iteration_limit_warns_with_the_gap():
    with pytest.warns(ConvergenceWarning, match="after 5 steps") as caught:
        svc = SVC(max_iter=5).fit(*blobs())
    assert f"gap of {svc.kkt_violation_[0]:.3g}" in str(caught[0].message)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_stalled_solver_stops_soon_with_advice(sign):
    rows, labels = [[7], [6], [5], [99999], [8], [1]], sign * np.array([-1, 1, -1, 1, -1, 1])
    with pytest.warns(ConvergenceWarning, match="Scale the features.*--max-iter"):
        svc = SVC(kernel="poly", gamma=1.0).fit(rows, labels)
    assert svc.n_iter_[0] < 2_000_000


def test_memory_stays_within_the_cache():
    rows, labels = blobs(12_000, distance=3)  # the kernel matrix would take 550 MB
    SVC().fit(rows[:600], labels[:600])  # compiling allocates too
    tracemalloc.start()
    try:
        SVC(cache_size=60, n_jobs=1).fit(rows, labels)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 60 * 2**20 + rows.nbytes


@pytest.mark.parametrize("jobs", [1, None])
def test_ctrl_c_ends_a_fit_before_its_work_is_done(monkeypatch, jobs):
    problem, products, tiles = blobs(6000), Tile.products, itertools.count()

    def interrupting(tile, other):
        if next(tiles) == 0:
            signal.raise_signal(signal.SIGINT)
        return products(tile, other)

    monkeypatch.setattr(Tile, "products", interrupting)
    previous, svc = signal.signal(signal.SIGINT, signal.default_int_handler), SVC(n_jobs=jobs)
    try:
        with pytest.raises(KeyboardInterrupt):
            svc.fit(*problem)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert next(tiles) <= 3 and not hasattr(svc, "support_")  # those of the first block
    assert svc.fit(*blobs()).score(*blobs()) > 0.8


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("C", 0),
        ("C", np.nan),
        ("kernel", "cubic"),
        ("gamma", "wide"),
        ("tol", -1),
        ("cache_size", "big"),
        ("max_iter", 0),
        ("class_weight", "equal"),
        ("class_weight", {7: 2}),
        ("decision_function_shape", "all"),
    ],
)
def test_a_bad_setting_is_named(name, value):
    with pytest.raises(DetectorError, match=name):
        SVC(**{name: value}).fit(*XOR)


def test_a_kernel_that_overflows_is_reported():
    with pytest.raises(DetectorError, match="overflows"):
        SVC(kernel="poly", degree=200, gamma=10).fit(*blobs())
    svc = SVC(kernel="poly").fit(*blobs())
    with pytest.raises(DetectorError, match="overflows"):
        svc.predict(np.full((1, 4), 1e120))
