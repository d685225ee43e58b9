"""Plot each classifier's boundary on the same two-dimensional data.

python scripts/plot_classifiers.py [docs/images/classifiers.png]
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from detector.svm import SVC, Fisher, LinearProgram, LogisticRegression, Perceptron

CLASSIFIERS = {
    "Fisher's discriminant": Fisher(),
    "Perceptron": Perceptron(),
    "Logistic regression": LogisticRegression(),
    "Linear program": LinearProgram(soft=True),
    "Linear SVM, C = 1": SVC(kernel="linear"),
    "Sigmoid SVM, C = 10": SVC(kernel="sigmoid", gamma=0.5, coef0=-1, C=10),
    "Cubic SVM, C = 1": SVC(kernel="poly", gamma=1, coef0=1),
    "Gaussian SVM, C = 1": SVC(gamma=1),
    "Gaussian SVM, hard margin": SVC(gamma=1, C=np.inf),
}
COLOURS, MARKERS = ("#0072b2", "#d55e00"), "o^"
RING = {"marker": "o", "color": "black", "fillstyle": "none", "linestyle": "", "markersize": 9}
GRID = np.meshgrid(np.linspace(-2.2, 2.2, 300), np.linspace(-1.5, 1.5, 200))


def crescents(count: int = 80) -> tuple[np.ndarray, np.ndarray]:
    """Two noisy half circles that no line separates."""
    random = np.random.default_rng(1)
    labels, angles = np.arange(count) % 2, random.uniform(0, np.pi, count)
    arc = np.column_stack([np.cos(angles) - 0.5, np.sin(angles) - 0.25])
    return arc * (2 * labels[:, None] - 1) + random.normal(0, 0.14, (count, 2)), labels


def draw(axes: Axes, name: str, classifier: Any, rows: np.ndarray, labels: np.ndarray) -> None:
    classifier.fit(rows, labels)
    decisions = classifier.decision_function(np.reshape(GRID, (2, -1)).T).reshape(GRID[0].shape)
    axes.contourf(*GRID, decisions, [-1e9, 0, 1e9], colors=COLOURS, alpha=0.1)
    axes.contour(*GRID, decisions, [0], colors="black")
    for label, (colour, marker) in enumerate(zip(COLOURS, MARKERS, strict=True)):
        axes.scatter(*rows[labels == label].T, s=16, color=colour, marker=marker)
    summary = f"{np.sum(classifier.predict(rows) != labels)} wrong"
    if isinstance(classifier, SVC | LinearProgram):
        axes.contour(*GRID, decisions, [-1, 1], colors="grey", linestyles="--", linewidths=1)
    if isinstance(classifier, SVC):
        axes.plot(*classifier.support_vectors_.T, markeredgewidth=0.7, **RING)
        summary += f", {len(classifier.support_)} support vectors"
    axes.set(title=f"{name}\n{summary}", xticks=[], yticks=[], aspect="equal")


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("output", type=Path, nargs="?", default=Path("classifiers.png"))
    output = parser.parse_args().output
    figure = Figure(figsize=(10, 8.6), layout="constrained")
    for axes, entry in zip(figure.subplots(3, 3).flat, CLASSIFIERS.items(), strict=True):
        draw(axes, *entry, *crescents())
    keys = [
        Line2D([], [], color="black", label="boundary, f = 0"),
        Line2D([], [], color="grey", linestyle="--", label="margin, f = ±1"),
        Line2D([], [], label="support vector", **RING),
    ]
    figure.legend(handles=keys, loc="outside lower center", ncols=3, frameon=False)
    output.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(output, dpi=80)


if __name__ == "__main__":
    main()
