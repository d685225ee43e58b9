"""Small problems, and plain statements of what the library computes."""

import numpy as np
from scipy.spatial.distance import cdist

from detector.svm import Kernel

KERNELS = [
    Kernel("linear"),
    Kernel("poly", 0.3, 3, 1.0),
    Kernel("gaussian", 0.4),
    Kernel("sigmoid", 0.02, coef0=-0.5),
]


def blobs(count=120, width=4, classes=2, distance=1.5, seed=0):
    """Overlapping clouds, with labels from 0."""
    random = np.random.default_rng(seed)
    labels = random.permutation(count) % classes
    return random.normal(size=(count, width)) + distance * np.eye(classes, width)[labels], labels


def as_bytes(rows):
    return np.clip(rows * 16 + 60, 0, 127).astype(np.uint8)


def kernel_matrix(kernel, left, right):
    left, right = np.asarray(left, float), np.asarray(right, float)
    if kernel.name == "linear":
        return left @ right.T
    if kernel.name == "gaussian":
        return np.exp(-kernel.gamma * cdist(left, right, "sqeuclidean"))
    inner = kernel.gamma * left @ right.T + kernel.coef0
    return inner**kernel.degree if kernel.name == "poly" else np.tanh(inner)


def settings_of(kernel):
    """For our SVC and scikit-learn's alike."""
    name = "rbf" if kernel.name == "gaussian" else kernel.name
    return {"kernel": name, "gamma": kernel.gamma, "degree": kernel.degree, "coef0": kernel.coef0}


def assert_optimal(matrix, signs, costs, beta, bias, tolerance):
    """The KKT conditions, from the kernel matrix itself."""
    alpha, margins = signs * beta, signs * (matrix @ beta + bias)
    assert (alpha >= 0).all() and (alpha <= costs).all()
    assert abs(beta.sum()) <= 1e-9 * max(1, alpha.sum())
    assert (margins[alpha < costs] >= 1 - tolerance).all()
    assert (margins[alpha > 0] <= 1 + tolerance).all()
