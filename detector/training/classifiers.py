"""Fitting the stages of a template to examples."""

import numpy as np
import scipy.linalg

from detector import svm
from detector.config import Classifier, Settings
from detector.features.hog import CHANNELS
from detector.features.window import Window
from detector.model.parts import FULL_EMPHASIS, BoxFit, KernelMachine, Plane, Screen, emphasised
from detector.runtime.products import aligned
from detector.svm.coordinate import fit_plane, moments
from detector.svm.expansion import Expansion
from detector.svm.kernels import Kernel

KERNELS = ("gaussian", "poly", "sigmoid")
SCREEN_COST = 1.0
RIDGE = 0.5  # times the mean squared distance between windows
# Every support vector slows detection. Stopping early, and refitting without the slightest of them,
# saves a third of the vectors at next to no cost in accuracy.
_TOLERANCE = 0.15  # of the margin
_SLIGHT = 0.05  # of the multipliers' sum
_FEW_VECTORS = 1000
_BASELINE_ROWS = 8000


def fit_screen(vectors: np.ndarray, signs: np.ndarray) -> Screen:
    weights, bias = fit_plane(vectors, signs, np.full(len(signs), SCREEN_COST))
    return Screen.rounded(weights, bias, moments(vectors)[0])


def emphasis_of(window: Window, screen: Screen) -> np.ndarray:
    """High in the cells and channels that the screen relies on.

    A kernel's distance treats all bytes alike, so the clutter around an object would count as much
    as its outline. Single weights are noisy, and are pooled over each cell and each channel.
    """
    gains = np.ones(window.length)
    weights = screen.weights[: window.cell_bytes].reshape(-1, CHANNELS).astype(float)
    if weights.any():
        cells = np.outer(np.linalg.norm(weights, axis=1), np.linalg.norm(weights, axis=0) ** 0.5)
        gains[: window.cell_bytes] = cells.ravel()
        gains[window.cell_bytes :] = cells[cells > 0].mean()  # a pixel patch keeps its share
    return np.round(FULL_EMPHASIS * gains / gains.max()).astype(np.uint8)


def kernel_for(name: str, vectors: np.ndarray, settings: Settings) -> Kernel:
    """A kernel scaled to the data, so that one `gamma` suits any window."""
    mean, squared_distance = moments(vectors)
    if name == "gaussian":
        return Kernel(name, settings.gamma / squared_distance)
    gamma, usual = settings.gamma / squared_distance, float(mean @ mean)
    if name == "poly":  # γ x·z + coef0 is about 1 for unrelated windows
        return Kernel(name, gamma / 2, settings.degree, max(0.0, 1 - gamma / 2 * usual))
    return Kernel(name, gamma / 8, coef0=-1 - gamma / 8 * usual)  # where tanh curves upwards


def fit_classifier(
    name: Classifier,
    vectors: np.ndarray,
    signs: np.ndarray,
    emphasis: np.ndarray,
    settings: Settings,
    prune: bool = False,
) -> KernelMachine | Plane:
    if name == "linear":
        screen = fit_screen(vectors, signs)
        return Plane((screen.weights * screen.scale).astype(np.float32), screen.bias)
    if name not in KERNELS:
        return _fit_baseline(name, vectors, signs)
    vectors = emphasised(vectors, emphasis)
    kernel = kernel_for(name, vectors, settings)
    machine = svm.SVC(
        C=settings.cost,
        kernel=name,
        gamma=kernel.gamma,
        degree=kernel.degree,
        coef0=kernel.coef0,
        tol=_TOLERANCE,
        cache_size=settings.cache_mb,
    ).fit(vectors, signs)
    if prune and len(machine.support_) > _FEW_VECTORS:
        kept = machine.support_[_weighty(machine.dual_coef_[0])]
        machine.fit(vectors[kept], signs[kept])
    support, coefficients = aligned(machine.support_vectors_), machine.dual_coef_[0].copy()
    expansion = Expansion(kernel, support, coefficients, float(machine.intercept_[0]))
    return KernelMachine(emphasis, expansion)


def _weighty(coefficients: np.ndarray) -> np.ndarray:
    order = np.argsort(np.abs(coefficients), kind="stable")
    running = np.abs(coefficients[order]).cumsum()
    return np.sort(order[running > _SLIGHT * running[-1]])


def _fit_baseline(name: str, vectors: np.ndarray, signs: np.ndarray) -> Plane:
    if len(signs) > _BASELINE_ROWS:  # these work on a dense float copy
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


def fit_box(vectors: np.ndarray, corrections: np.ndarray) -> BoxFit:
    """Ridge regression, through whichever of its two systems is smaller."""
    rows = vectors.astype(np.float32)
    mean, usual = rows.mean(axis=0), corrections.mean(axis=0)
    rows -= mean
    wanted = (corrections - usual).astype(np.float32)
    is_wide = len(rows) < rows.shape[1]
    system = rows @ rows.T if is_wide else rows.T @ rows
    system[np.diag_indices(len(system))] += RIDGE * moments(vectors)[1]
    factor = scipy.linalg.cho_factor(system, overwrite_a=True, check_finite=False)
    solved = scipy.linalg.cho_solve(factor, wanted if is_wide else rows.T @ wanted)
    weights = np.ascontiguousarray((rows.T @ solved if is_wide else solved).T, np.float32)
    return BoxFit(tuple(map(Plane, weights, (usual - weights @ mean).tolist())))
