"""The last stages of a template, fitted to what it found in held-out images."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from detector.geometry.boxes import clip_boxes
from detector.geometry.overlap import find_overlaps
from detector.model.calibration import Calibration
from detector.model.proposals.top_k import TopK
from detector.model.template import Candidates, Template
from detector.svm.probability import fit_logistic
from detector.training.dataset import Role, Source
from detector.training.hyperparameters import (
    DENSE_THRESHOLDS,
    MISSED_PERCENT,
    TOP_K_LOSS,
    TOP_K_ROOM,
)
from detector.training.spec import TemplateSpec
from detector.training.validation import Validation

_REPORTED = 0.3  # a score at which objects are usually reported
_PRIOR_SPREADS = np.array([2.0, 1.0])  # of a calibration's slope and offset
_TOUCHING = 0.0  # a decision that objects reach even when they touch, if training showed none so
_LEAST_SHARE = 0.002  # of the windows: classifying them costs less than the scan


class _Needed(NamedTuple):
    """For each held-out object that is found: the generator's favourite proposal that finds it."""

    decisions: np.ndarray
    ranks: np.ndarray  # in its image
    scores: np.ndarray  # the object's best


def calibrate_template(template: Template, result: Validation, background: np.ndarray) -> Template:
    """Set a template's calibration, and its generator's thresholds and top-k."""
    template = replace(template, calibration=_calibrate([result], Calibration()))
    needed = _list_needed(template, result)
    sure = needed.decisions[needed.scores >= _REPORTED]
    threshold, low = result.spec.choose_thresholds(template.generator, sure, background)
    top_k = _choose_top_k(needed, result, threshold)
    return template.with_generator(threshold=threshold, low_threshold=low, top_k=top_k)


def calibrate_together(
    templates: Sequence[Template], results: Sequence[Validation]
) -> list[Template]:
    """Calibrate templates that share a generator. What holds for all is the prior of each."""
    common, calibrated, sure = _calibrate(results, Calibration()), [], []
    for template, result in zip(templates, results, strict=True):
        calibrated.append(replace(template, calibration=_calibrate([result], common)))
        needed = _list_needed(calibrated[-1], result)
        sure += needed.decisions[needed.scores >= _REPORTED].tolist()
    low, high = DENSE_THRESHOLDS
    threshold = float(np.clip(np.percentile(sure or [low], MISSED_PERCENT), low, high))
    return [each.with_generator(threshold=threshold) for each in calibrated]


def _calibrate(results: Sequence[Validation], usual: Calibration) -> Calibration:
    hits, _, alarms = map(np.concatenate, zip(*(each.matches for each in results), strict=True))
    decisions = np.concatenate([hits[np.isfinite(hits)], alarms])
    return fit_calibration(
        decisions, np.arange(len(decisions)) < len(decisions) - len(alarms), usual
    )


def fit_calibration(decisions: np.ndarray, correct: np.ndarray, usual: Calibration) -> Calibration:
    """Fit Platt's curve, with a prior that keeps it sane on few or separable detections."""
    prior = np.array([usual.slope, usual.offset])
    slope, offset = fit_logistic(decisions, correct, 1.0, prior, _PRIOR_SPREADS**-2)
    return Calibration(max(slope, 0.5), offset)


def _list_needed(template: Template, result: Validation) -> _Needed:
    parts = [_find_needed(template, result.spec, *each) for each in result.found.items()]
    return _Needed(*map(np.concatenate, zip(np.empty((3, 0)), *parts, strict=True)))


def _find_needed(
    template: Template, spec: TemplateSpec, source: Source, found: Candidates
) -> _Needed:
    sample, boxes = source.sample, clip_boxes(found.boxes, source.sample.size)
    truth = sample.boxes_of(spec.label, spec.has_true_angles)[spec.owns(spec.boxes(sample))]
    pairs = find_overlaps(
        truth, boxes if spec.has_true_angles else spec.generator.upright_boxes(boxes)
    )
    scores = template.calibration.score(found.decisions)[pairs.second] * (pairs.iou >= 0.5)
    best = pairs.largest(scores, len(truth))
    # A window that scores a little lower would do as well.
    will_do = np.flatnonzero((scores > 0) & (scores >= 0.8 * best[pairs.first]))
    ranks = np.argsort(np.argsort(-found.proposal_decisions, kind="stable"))
    will_do = will_do[np.argsort(ranks[pairs.second[will_do]])]
    objects, first = np.unique(pairs.first[will_do], return_index=True)
    rows = pairs.second[will_do[first]]
    return _Needed(found.proposal_decisions[rows], ranks[rows], best[objects])


def _choose_top_k(needed: _Needed, result: Validation, threshold: float) -> TopK:
    """Return the least that keeps nearly all the average precision, to which each score adds."""
    spec, order = result.spec, np.argsort(-needed.ranks, kind="stable")
    is_kept = needed.scores[order].cumsum() > TOP_K_LOSS * len(result.matches.hits)
    lowest_rank = needed.ranks[order][is_kept].max(initial=0)
    windows = max(int(TOP_K_ROOM * lowest_rank), spec.parameters.least_top_k)
    sizes = [source.sample.size for source in result.found if source.role is Role.SCENE]
    scanned = np.median([spec.generator.count_windows(size) for size in sizes] or [20_000])
    # In a usual image, few windows beyond the top k reach this.
    cutoffs = [TopK(windows).cutoff(each.proposal_decisions, 0) for each in result.found.values()]
    crowd = max(np.percentile(cutoffs or [-np.inf], 90, method="nearest"), threshold)
    if len(needed.decisions):  # a rough generator would take every image for a crowd
        usual = np.percentile(needed.decisions, spec.parameters.crowd_percentile)
        crowd = max(crowd, min(usual, _TOUCHING))
    return TopK(windows, float(np.clip(windows / max(scanned, 1), _LEAST_SHARE, 1)), float(crowd))
