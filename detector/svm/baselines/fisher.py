"""Fisher's linear discriminant."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dpstrf

from detector.svm.baselines.plane import PlaneClassifier, scatter, solver_for
from detector.svm.checks import check_positive


@dataclass(eq=False, kw_only=True)
class Fisher(PlaneClassifier):
    """The direction that maximises (w·m₊ − w·m₋)² / w'Sw, which is w = S⁻¹(m₊ − m₋).

    m₊ and m₋ are the class means, and S is the covariance within the classes. The plane lies
    midway between the means. `regularised_` says whether S was singular.

    Args:
        ridge: a singular S gains this share of the mean variance on its diagonal.
    """

    ridge: float = 0.01

    def _find_plane(self, rows: np.ndarray, signs: np.ndarray, weights: np.ndarray) -> np.ndarray:
        check_positive("ridge", self.ridge)
        features = rows[:, :-1]
        means = []
        for members in (signs > 0, signs < 0):
            means.append((weights * members) @ features / weights[members].sum())
            np.subtract(features, means[-1], out=features, where=members[:, None])
        within = scatter(features, weights / weights.sum())
        self.regularised_ = _is_singular(within)
        if self.regularised_:
            variances = within.diagonal()
            np.fill_diagonal(within, variances + self.ridge * (variances.mean() or 1))
        direction = solver_for(within)(means[0] - means[1])
        return np.append(direction, -direction @ (means[0] + means[1]) / 2)


def _is_singular(covariance: np.ndarray) -> bool:
    """Judge singularity on the correlations, so that the features' units do not matter."""
    deviations = np.sqrt(covariance.diagonal())
    if deviations.min() <= 1e-12 * deviations.max():
        return True
    _, _, rank, _ = dpstrf(covariance / deviations / deviations[:, None], tol=1e-10)
    return rank < len(covariance)
