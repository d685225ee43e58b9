"""Scores, the screen's cut and the default threshold, from held-out detections."""

from collections.abc import Sequence

import numpy as np

from detector.model.parts import Calibration
from detector.model.record import HeldOut

PRIOR = Calibration(slope=4.0, offset=0.0)  # what an SVM's margin suggests, before any evidence
_PRIOR_SPREADS = np.array([2.0, 1.0])
THRESHOLDS = (0.3, 0.7)  # the default stays above the scores of screened-out and beaten windows

SLACK = 0.3  # halves the rescoring; at 0, crowded and small objects begin to be lost
HIGHEST_CUT = -0.7
_CUT_ROOM = 0.2
_SCREEN_LOSS = 1.0  # per cent of held-out objects; with less, two or three odd ones set the cut
_FLOOR_PASSES = 1.0  # per cent of background windows


def calibrate(decisions: np.ndarray, correct: np.ndarray) -> Calibration:
    """Platt's logistic fit, with a prior that keeps it sane on few or separable detections."""
    prior = np.array([PRIOR.slope, PRIOR.offset])
    design = np.column_stack([decisions, np.ones(len(decisions))])
    values, stiffness = prior.copy(), _PRIOR_SPREADS**-2
    for _ in range(40):  # Newton's method, with short steps
        chances = Calibration(*values).score(decisions)
        gradient = design.T @ (chances - correct) + stiffness * (values - prior)
        hessian = (design.T * chances * (1 - chances)) @ design + np.diag(stiffness)
        step = np.linalg.solve(hessian, gradient)
        values -= step / max(1, np.abs(step).max())
    return Calibration(max(float(values[0]), 0.5), float(values[1]))


def screen_limits(objects: Sequence[float], background: np.ndarray) -> tuple[float, float]:
    """The cut and the floor, from the screen's decisions on found objects and on background."""
    cut = float(np.percentile(objects, _SCREEN_LOSS)) - _CUT_ROOM if len(objects) else -1.0
    cut = min(cut, HIGHEST_CUT)
    return cut, min(cut - 0.4, float(np.percentile(background, 100 - _FLOOR_PASSES)))


def best_threshold(held_out: Sequence[HeldOut]) -> float:
    """The middle of the thresholds that come within one object of the best F1."""
    objects = sum(each.objects for each in held_out)
    thresholds = np.linspace(*THRESHOLDS, 41)
    if not objects:
        return sum(THRESHOLDS) / 2
    hits, alarms = (
        (np.concatenate(scores)[:, None] >= thresholds).sum(axis=0)
        for scores in ([each.hits for each in held_out], [each.alarms for each in held_out])
    )
    f1 = 2 * hits / (hits + alarms + objects)
    return round(float(np.median(thresholds[f1 >= f1.max() - 0.5 / objects])), 3)
