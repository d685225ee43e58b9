"""The last stages of a template, fitted to what it found in held-out images."""

from functools import cache
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from detector.detection.plan import count_windows
from detector.evaluation.average_precision import average_precision
from detector.geometry.overlap import find_overlaps
from detector.model.calibration import Calibration
from detector.model.model import HeldOut
from detector.model.screen import Budget
from detector.model.size_prior import SizePrior
from detector.model.template import Template
from detector.svm.probability import fit_logistic
from detector.training.dataset import Kind
from detector.training.validation import ValidationResult

THRESHOLDS = (0.3, 0.7)  # the default stays above the scores of screened-out and beaten windows
_PULLS, _PENALTIES = (0, 0.15, 0.3), (0.02, 0.05, 0.1)  # of the size prior
_PRIOR_SPREADS = np.array([2.0, 1.0])  # of a calibration's slope and offset
_HIGHEST_SCREEN_THRESHOLD = -0.7  # few held-out objects say little about the hard ones
_SCREEN_LOSS = 1.0  # per cent of held-out objects; with less, a few odd ones decide
_SCREEN_ROOM = 0.2  # below that, since the final screen is not the one that was tried
_RESCORED_BACKGROUND = 1.0  # per cent of windows, for curves to reach that false-alarm rate
_NO_PEAK, _FAINT_PEAK = -0.95, -0.8  # of a proposer's decision
_BUDGET_LOSS = 0.005  # of average precision
_BUDGET_ROOM = 1.5
_LEAST_SHARE = 0.002  # of the windows: rescoring them costs less than the scan


def score(result: ValidationResult, template: Template) -> float:
    """AP50 and AP75, with an F1 of soft counts, which still tells perfect recipes apart."""
    return hits_and_score(result, template)[1]


def hits_and_score(result: ValidationResult, template: Template) -> tuple[int, float]:
    if not result.objects:
        return 0, 0.0
    fair, close = result.judged(template.unscreened(), 0.5, 0.75)
    chances = calibrate(*fair).score(fair.decisions)
    soft_f1 = 2 * chances[fair.correct].sum() / (chances.sum() + result.objects)
    ap50, ap75 = (average_precision(*each, result.objects) for each in (fair, close))
    return int(fair.correct.sum()), 0.5 * ap50 + 0.25 * ap75 + 0.25 * soft_f1


def calibrate(decisions: np.ndarray, correct: np.ndarray) -> Calibration:
    """Platt's fit, with a prior that keeps it sane on few or separable detections."""
    prior = np.array([Calibration().slope, Calibration().offset])
    slope, offset = fit_logistic(decisions, correct, 1.0, prior, _PRIOR_SPREADS**-2)
    return Calibration(max(slope, 0.5), offset)


def finished(template: Template, result: ValidationResult, background: np.ndarray) -> Template:
    """With its calibration, size prior, screen thresholds and budget."""
    template = template.unscreened()
    template = replace(template, calibration=calibrate(*result.judged(template, 0.5)[0]))
    if usual := result.spec.usual_size:
        template = replace(template, size_prior=_size_prior(template, result, usual))
    needed = _needed_windows(template, result)
    if template.proposer:  # its decision means the same for every label
        threshold, lowest = _FAINT_PEAK, _NO_PEAK
    else:
        sure = needed.screened[needed.scores >= THRESHOLDS[0]]
        room = _SCREEN_ROOM * (2 if result.spec.is_crowded else 1)
        threshold = float(np.percentile(sure, _SCREEN_LOSS)) - room if len(sure) else -1.0
        threshold = min(threshold, _HIGHEST_SCREEN_THRESHOLD)
        top = np.percentile(template.screen.decide(background), 100 - _RESCORED_BACKGROUND)
        lowest = min(threshold - 0.4, float(top))
    return replace(
        template,
        peak_tolerance=result.spec.peak_tolerance,
        screen_threshold=threshold,
        rescore_threshold=lowest,
        budget=_budget(needed, result, lowest if template.proposer else threshold),
    )


def _size_prior(template: Template, result: ValidationResult, usual: SizePrior) -> SizePrior | None:
    """The best penalty, then the best pull with it, if they gain."""

    @cache
    def score_with(pull: float, penalty: float) -> float:
        prior = replace(usual, pull=pull, penalty=penalty)
        return score(result, replace(template, size_prior=prior))

    penalty = max(_PENALTIES, key=lambda penalty: score_with(0, penalty))
    pull = max(_PULLS, key=lambda pull: score_with(pull, penalty))
    if score_with(pull, penalty) <= score(result, template) + result.noise:
        return None
    prior = replace(usual, pull=pull, penalty=penalty)
    [judgement] = result.judged(replace(template, size_prior=prior), 0.5)
    return replace(prior, calibration=calibrate(*judgement))


class _Needed(NamedTuple):
    """For each held-out object that is found: the screen's favourite among windows that find it."""

    screened: np.ndarray
    ranks: np.ndarray  # in its image, by the screen
    scores: np.ndarray  # the object's best


def _needed_windows(template: Template, result: ValidationResult) -> _Needed:
    found, truth, images = result.stacked(template), result.truth, result.images
    pairs = find_overlaps(truth, result.comparable(found.boxes, template))
    scores = found.scores[pairs.second] * (pairs.iou >= 0.5)
    best = pairs.largest(scores, len(truth))
    # A window that scores a little lower would do as well.
    will_do = np.flatnonzero((scores > 0) & (scores >= 0.8 * best[pairs.first]))
    will_do = will_do[np.argsort(-found.screened[pairs.second[will_do]], kind="stable")]
    objects, first = np.unique(pairs.first[will_do], return_index=True)
    rows = pairs.second[will_do[first]]
    ranks = np.argsort(np.lexsort((-found.screened, images))) - np.searchsorted(images, images)
    return _Needed(found.screened[rows], ranks[rows], best[objects])


def _budget(needed: _Needed, result: ValidationResult, screen_threshold: float) -> Budget:
    """The least that keeps nearly all the average precision, to which an object adds its score."""
    order = np.argsort(-needed.ranks, kind="stable")
    is_kept = needed.scores[order].cumsum() > _BUDGET_LOSS * result.objects
    kind, lowest_rank = result.spec.kind, needed.ranks[order][is_kept].max(initial=0)
    windows = max(int(_BUDGET_ROOM * lowest_rank), kind.least_budget)
    sizes = [source.sample.size for source in result.sources if source.kind is Kind.SCENE]
    scanned = np.median([count_windows(size, result.spec.scales) for size in sizes] or [20_000])
    # In a usual image, few windows beyond the budget reach this.
    cutoffs = [Budget(windows).cutoff(each.screened, 0) for each in result.found]
    crowd = float(np.percentile(cutoffs, 90, method="nearest")) if cutoffs else -np.inf
    crowd = max(crowd, screen_threshold)
    if len(needed.screened):  # a rough screen would take every image for a crowd
        crowd = max(crowd, float(np.percentile(needed.screened, kind.crowd_percentile)))
    return Budget(windows, float(np.clip(windows / max(scanned, 1), _LEAST_SHARE, 1)), crowd)


def best_threshold(held_out: HeldOut | None) -> float:
    """The middle of the thresholds that come within two objects of the best F1."""
    if held_out is None or not held_out.objects:
        return sum(THRESHOLDS) / 2
    thresholds = np.linspace(*THRESHOLDS, 41)
    hits, alarms = (
        (s[:, None] >= thresholds).sum(axis=0) for s in (held_out.hits, held_out.alarms)
    )
    f1 = 2 * hits / (hits + alarms + held_out.objects)
    return round(float(np.median(thresholds[f1 >= f1.max() - 1 / held_out.objects])), 3)
