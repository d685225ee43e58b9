"""The thresholds that a new model gets, from its scores on held-out training images.

A miss and a false positive each put a count off by one, so the best F1 serves counts too. What
harms them is a threshold that is fitted to the few objects of one label: the scores of all labels
are calibrated alike, so they share one unless a label clearly needs its own.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from detector.evaluation.held_out import tally_of_detections
from detector.model.model import HeldOut

# They stay above the scores of pruned proposals, which would cost time, and of beaten labels.
_CANDIDATES = np.arange(26, 71) / 100
_AS_GOOD = 2  # mistakes more than the best threshold makes
_STANDARD_ERRORS = 2


def choose_default_thresholds(
    labels: Sequence[str], held_out: Mapping[str, HeldOut]
) -> dict[str, float]:
    """Return the threshold with the best F1 over all labels, or a label's own if clearly better."""
    curves = {label: _count(each) for label, each in held_out.items() if each.objects}
    shared = _find_best(*sum(curves.values(), np.zeros((2, len(_CANDIDATES)))))
    chosen = dict.fromkeys(labels, shared)
    for label, (hits, totals) in curves.items():
        own, f1 = _find_best(hits, totals), 2 * hits / totals
        # Each detection between the two thresholds saves a mistake or adds one, as a coin might.
        saved, between = (f1[own] - f1[shared]) * totals[shared], abs(totals[own] - totals[shared])
        if saved > _STANDARD_ERRORS * np.sqrt(between):
            chosen[label] = own
    return {label: float(_CANDIDATES[index]) for label, index in chosen.items()}


def _count(held_out: HeldOut) -> np.ndarray:
    """Return, at each candidate, the hits, and the sum of the objects and the detections."""
    hits, false_positives = tally_of_detections([held_out]).counts_at(_CANDIDATES)
    return np.array([hits, held_out.objects + hits + false_positives])


def _find_best(hits: np.ndarray, totals: np.ndarray) -> int:
    """Return the index of the middle one of the candidates whose F1 is about the best."""
    f1 = 2 * hits / totals.clip(1)
    good = np.flatnonzero((f1.max() - f1) * totals <= _AS_GOOD)
    return int(good[(len(good) - 1) // 2])
