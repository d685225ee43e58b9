"""Fit each kind of classifier to feature vectors and their signs."""

import numpy as np

from detector import svm
from detector.config import Settings
from detector.model.kernel_machine import KernelMachine, Transform
from detector.model.linear_stage import LinearStage
from detector.model.plane import Plane
from detector.runtime.products import aligned
from detector.svm.coordinate import fit_plane, moments
from detector.svm.kernels import Kernel
from detector.training.hyperparameters import PRUNED_WEIGHT, SVM_TOLERANCE

_FEW_VECTORS = 1000  # not worth pruning
_BASELINE_ROWS = 8000  # these classifiers work on a dense float copy


def fit_linear_stage(vectors: np.ndarray, signs: np.ndarray) -> LinearStage:
    return LinearStage.rounded(*fit_plane(vectors, signs), moments(vectors)[0])


def scale_kernel(vectors: np.ndarray, name: str, gamma: float, degree: int) -> Kernel:
    """Return a kernel scaled to the data, so that one `gamma` suits any window."""
    mean, squared_distance = moments(vectors)
    gamma, usual = gamma / squared_distance, float(mean @ mean)
    if name == "gaussian":
        return Kernel("gaussian", gamma)
    if name == "poly":  # γ x·z + coef0 is about 1 for unrelated windows
        return Kernel("poly", gamma / 2, degree, 1 - gamma / 2 * usual)
    return Kernel("sigmoid", gamma / 8, coef0=-1 - gamma / 8 * usual)  # where tanh curves upwards


def fit_kernel_machine(
    transform: Transform, vectors: np.ndarray, signs: np.ndarray, settings: Settings, prune: bool
) -> KernelMachine:
    """Fit an SVM to transformed vectors."""
    kernel = scale_kernel(vectors, str(settings.classifier), settings.gamma, settings.degree)
    support, coefficients, bias = fit_svm(vectors, signs, kernel, settings, prune)
    return KernelMachine(transform, kernel, aligned(vectors[support]), coefficients, bias)


def fit_svm(
    vectors: np.ndarray, signs: np.ndarray, kernel: Kernel, settings: Settings, prune: bool
) -> tuple[np.ndarray, np.ndarray, float]:
    """Return the support vectors' rows, their coefficients and the bias.

    To `prune`, refit without the slightest support vectors.
    """
    machine = svm.SVC(
        C=settings.cost,
        kernel=kernel.name,
        gamma=kernel.gamma,
        degree=kernel.degree,
        coef0=kernel.coef0,
        tol=SVM_TOLERANCE,
        cache_size=settings.cache_mb,
    ).fit(vectors, signs)
    kept = np.arange(len(signs))
    if prune and len(machine.support_) > _FEW_VECTORS:
        order = np.argsort(weights := np.abs(machine.dual_coef_[0]), kind="stable")
        running = weights[order].cumsum()
        kept = machine.support_[np.sort(order[running > PRUNED_WEIGHT * running[-1]])]
        machine.fit(vectors[kept], signs[kept])
    return kept[machine.support_], machine.dual_coef_[0].copy(), float(machine.intercept_[0])


def fit_baseline(name: str, vectors: np.ndarray, signs: np.ndarray) -> Plane:
    """Fit one of the linear classifiers that are not SVMs."""
    if len(signs) > _BASELINE_ROWS:
        some = np.linspace(0, len(signs) - 1, _BASELINE_ROWS).astype(int)
        vectors, signs = vectors[some], signs[some]
    cost = 10 / moments(vectors)[1]
    estimator = {
        "fisher": svm.Fisher(),
        "perceptron": svm.Perceptron(),
        "logistic": svm.LogisticRegression(C=cost, solver="gradient", tol=1e-3, max_iter=10_000),
        "lp": svm.LinearProgram(soft=True),
    }[name].fit(vectors, signs)
    # Their scales are arbitrary. Calibration expects an SVM's, with the classes around ±1.5.
    decisions = estimator.decision_function(vectors)
    scale = 3 / max(decisions[signs > 0].mean() - decisions[signs < 0].mean(), 1e-12)
    return Plane(
        (estimator.coef_[0] * scale).astype(np.float32), float(estimator.intercept_[0] * scale)
    )
