"""A classifier for each label, all on one pool of boxes, so that they share support vectors."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from detector.config import Settings
from detector.model.kernel_machine import FeatureWeights, KernelMachine, Projection
from detector.model.plane import Plane
from detector.runtime.products import aligned
from detector.runtime.progress import track
from detector.runtime.threads import map_in_order
from detector.svm.coordinate import fit_plane
from detector.training.classifiers import fit_baseline, fit_svm, scale_kernel
from detector.training.deep.regions import Regions
from detector.training.fit import Recipe

_MOST_POSITIVES = 2500  # of a label, beyond those in the common pool


def fit_classifiers(
    regions: Regions,
    recipes: Sequence[Recipe],
    settings: Settings,
    without: int | None,
) -> list[KernelMachine | Plane]:
    """Fit each label's recipe to every fold but `without`. They differ only in mirroring.

    The classifiers take projected vectors, until `with_projection`.
    """
    order = np.random.default_rng(settings.seed).permutation(len(regions))
    order, recipe = order[regions.folds[order] != without], recipes[0]
    settings = replace(settings, classifier=recipe.classifier, cost=recipe.cost, gamma=recipe.gamma)

    def choose_rows(label: int) -> np.ndarray:
        rows = order[recipes[label].mirror | ~regions.mirrored[order]]
        signs = regions.signs[rows, label]
        positives = rows[signs > 0][: min(_MOST_POSITIVES, settings.max_positives)]
        return np.union1d(rows[signs != 0][: settings.max_negatives], positives)

    def gather(rows: np.ndarray, label: int) -> tuple[np.ndarray, np.ndarray]:
        return aligned(regions.vectors[rows]), regions.signs[rows, label].astype(float)

    labels = range(len(recipes))
    if not recipe.has_kernel:
        return [_fit_plane(recipe.classifier, *gather(choose_rows(k), k)) for k in labels]
    kernel = scale_kernel(regions.vectors, recipe.classifier, recipe.gamma, settings.degree)

    def fit(label: int) -> tuple[np.ndarray, np.ndarray, float]:
        rows = choose_rows(label)
        if len(np.unique(regions.signs[rows, label])) < 2:  # all its objects are in the fold
            return rows[:1], np.zeros(len(rows[:1])), -1.0
        support, coefficients, bias = fit_svm(
            *gather(rows, label), kernel, settings, without is None
        )
        return rows[support], coefficients, bias

    fitted = list(track(map_in_order(fit, labels), "Fitting the SVMs", len(labels)))
    shared = np.unique(np.concatenate([rows for rows, _, _ in fitted]))
    vectors, machines = aligned(regions.vectors[shared]), []
    unchanged = FeatureWeights.rounded(np.ones(vectors.shape[1]))
    for rows, own, bias in fitted:
        coefficients = np.zeros(len(shared))
        coefficients[shared.searchsorted(rows)] = own
        machines.append(KernelMachine(unchanged, kernel, vectors, coefficients, bias))
    return [*machines]


def with_projection(
    classifier: KernelMachine | Plane, projection: Projection
) -> KernelMachine | Plane:
    """Return a classifier of projected vectors as one of whole windows."""
    if isinstance(classifier, KernelMachine):
        return replace(classifier, transform=projection)
    weights = (classifier.weights * projection.scales) @ projection.axes
    bias = classifier.bias + 64 * classifier.weights.sum() - weights @ projection.mean
    return Plane(weights.astype(np.float32), float(bias))


def _fit_plane(name: str, vectors: np.ndarray, signs: np.ndarray) -> Plane:
    if len(np.unique(signs)) < 2:
        return Plane(np.zeros(vectors.shape[1], np.float32), -1.0)
    return (
        Plane(*fit_plane(vectors, signs))
        if name == "linear"
        else fit_baseline(name, vectors, signs)
    )
