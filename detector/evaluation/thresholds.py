"""The threshold that meets a target, stated in the user's terms."""

import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from detector.arguments import as_number
from detector.detection.detector import Detector, load
from detector.errors import SettingsError
from detector.evaluation.count_error import CountingPoint, ImageCounts
from detector.evaluation.held_out import tally_of_detections, tally_of_windows
from detector.evaluation.sets import EvaluationSet, File
from detector.evaluation.tally import OperatingPoint, Tally
from detector.evaluation.whole_images import MatchedImages
from detector.model.model import HeldOut, Model
from detector.runtime.threads import limit_threads
from detector.wording import counted, first_few, percent

log = logging.getLogger(__name__)

TARGETS = (
    "false_alarm_rate",
    "false_alarms_per_image",
    "precision",
    "recall",
    "value",
    "count_error",
)
_SLACK = 1e-12  # 9 right of 10 must count as a precision of 0.9
_POOR_RECALL = 0.1


def choose_threshold(
    model: Detector | File,
    *,
    false_alarm_rate: float | None = None,
    false_alarms_per_image: float | None = None,
    precision: float | None = None,
    recall: float | None = None,
    value: float | None = None,
    count_error: bool = False,
    jobs: int | None = None,
    **data: Any,
) -> OperatingPoint:
    """One threshold for all labels that meets the one target given, and what it finds.

    Keep it with `model.with_threshold(point.threshold)`.

    Args:
        model: a detector, or its file.
        false_alarm_rate: at most this share of negative windows are false alarms.
        false_alarms_per_image: at most this many, on average.
        precision: at least this share of the detections is right.
        recall: at least this share of the objects is found.
        value: this very threshold.
        count_error: the counts in annotated images are as near to the true ones as can be.
        jobs: threads; by default every core.
        data: folders or annotations, named as for `evaluate`. Without them, the target is met on
            the held-out scores that the model stores.
    """
    targets = false_alarm_rate, false_alarms_per_image, precision, recall, value, count_error
    source = EvaluationSet(**data)
    name, target = _one_target(dict(zip(TARGETS, targets, strict=True)), source)
    detector = model if isinstance(model, Detector) else load(model)
    with limit_threads(jobs):
        scored = None if source.is_empty else source.score(detector)
    tally = scored.tally if scored else _stored(detector.model.held_out, name, target)
    if isinstance(scored, MatchedImages) and name == "count_error":
        point = least_count_error(tally, scored.image_counts(scored.evaluator.labels))
    else:
        point = meet_target(tally, name, target)
    if len(detector.labels) > 1:
        measured = scored.tallies if isinstance(scored, MatchedImages) else {}
        _warn_of_labels(detector.model, measured, point.threshold)
    return replace(point, seen_left_out=len(scored.seen.left_out) if scored else 0)


def choose_thresholds(
    model: Detector | File,
    *,
    labels: str | Sequence[str] | None = None,
    jobs: int | None = None,
    **arguments: Any,
) -> dict[str, OperatingPoint]:
    """For each label, the threshold that meets the target on its own, and what it finds.

    Args:
        model: a detector, or its file.
        labels: the labels to choose for; by default, all that the data has objects of.
        jobs: threads; by default every core.
        arguments: one target, and any data, as for `choose_threshold`.
    """
    detector = model if isinstance(model, Detector) else load(model)
    if len(detector.labels) == 1 and (not labels or arguments.get("boxes") is not None):
        return {
            detector.labels[0]: choose_threshold(detector, labels=labels, jobs=jobs, **arguments)
        }
    targets = {name: arguments.pop(name, None) for name in TARGETS}
    source, wanted = EvaluationSet(**arguments), [labels] if isinstance(labels, str) else labels
    name, target = _one_target(targets, source)
    detector.model.check_labels(wanted or ())
    if source.is_empty:
        stored = {each.label: [each] for each in detector.model.held_out}
        tallies = {n: _stored(stored.get(n, []), name, target) for n in wanted or detector.labels}
    elif source.boxes is None:
        raise SettingsError("Folders do not tell labels apart. Give annotations (`--boxes`).")
    else:
        with limit_threads(jobs):
            scored = replace(source, labels=wanted).score(detector)
        assert isinstance(scored, MatchedImages)
        tallies = scored.tallies
        counts = {label: scored.image_counts([label]) for label in tallies}
    points: dict[str, OperatingPoint] = {}
    for label, tally in tallies.items():
        if not (tally.objects or wanted or name == "value"):
            log.warning("The data has no %s, so its threshold stays as it is.", label)
            continue
        try:
            if name == "count_error":
                points[label] = least_count_error(tally, counts[label])
            else:
                points[label] = meet_target(tally, name, target)
        except SettingsError as error:
            raise SettingsError(f"{label}: {error}") from None
    left_out = 0 if source.is_empty else len(scored.seen.left_out)
    return {label: replace(point, seen_left_out=left_out) for label, point in points.items()}


def meet_target(tally: Tally, name: str, target: float) -> OperatingPoint:
    """For recall, the highest threshold that meets the target; for the others, the lowest."""
    if name == "value":
        return tally.at(target)
    usable = tally.hits > 0 if tally.objects else np.full(len(tally.hits), True)
    if name in ("precision", "recall"):
        reached = getattr(tally, name) * (tally.hits > 0)
        rows = np.flatnonzero(usable & (reached >= target - _SLACK))
        if not len(rows):
            raise SettingsError(
                f"No threshold reaches a {name} of {percent(target)} on this data; "
                f"the best is {percent(reached.max())}. Ask for less, or improve the model."
            )
        row = int(rows[0] if name == "recall" else rows[-1])
        _warn_if_few(tally.objects, "object", 1 - target)
    else:
        count, unit = (tally.images, "image") if "image" in name else (tally.windows, "window")
        if not count:
            raise SettingsError(f"This data has no whole {unit}s of background to count {name} on.")
        row = int(tally.rows_within(target * count))
        if not usable[row] or tally.thresholds[row] > 1:
            raise SettingsError(
                f"No threshold finds anything within {target:g} false alarms per {unit}: the "
                "best scores are false alarms. Allow more, or improve the model."
            )
        _warn_if_few(count, unit, target)
    return tally.at(_between(tally, row))


def least_count_error(tally: Tally, counts: ImageCounts) -> OperatingPoint:
    """Of thresholds that count equally well, the one that relies least on mistakes that cancel."""
    errors = counts.errors_at(tally.thresholds)
    rows = np.flatnonzero((tally.hits > 0) & (errors < errors[0]))
    if not len(rows):
        raise SettingsError("No threshold counts better than finding nothing. Improve the model.")
    row = rows[np.lexsort(((tally.alarms - tally.hits)[rows], errors[rows]))[0]]
    return CountingPoint(**tally.at(_between(tally, row)), count_error=float(errors[row]))


def _one_target(targets: Mapping[str, float | None], source: EvaluationSet) -> tuple[str, float]:
    given = [(name, t) for name, t in targets.items() if t is not None and t is not False]
    if len(given) != 1:
        raise SettingsError(f"Give exactly one target, of: {', '.join(targets)}.")
    name, target = given[0][0], as_number(*given[0])
    if name == "count_error":
        if source.boxes is None:
            raise SettingsError("The count error is measured on annotations. Give `--boxes`.")
    elif name == "false_alarms_per_image":
        if not 0 <= target < math.inf:
            raise SettingsError(f"{name} is {target}; give a number, 0 or more.")
        if source.positives is not None:
            raise SettingsError("Folders give rates per window: ask for `--false-alarm-rate`.")
    elif not 0 <= target <= 1:
        raise SettingsError(f"{name} is {target}; give a number from 0 to 1, such as 0.95.")
    elif name == "false_alarm_rate" and source.boxes is not None:
        raise SettingsError("Annotations give rates per image: ask for `--false-alarms-per-image`.")
    return name, target


def _stored(held_out: Sequence[HeldOut], name: str, target: float) -> Tally:
    if not held_out:
        if name == "value":
            return Tally.of([], [], objects=0)
        raise SettingsError("The model stores no held-out scores. Give folders or annotations.")
    if name != "false_alarm_rate":
        return tally_of_detections(held_out)
    tally = tally_of_windows(held_out)
    # Only each scene's strongest windows are stored, so the lower part of the list has gaps.
    if tally.alarms[-1] < tally.windows and target * tally.windows > tally.alarms[-1] / 2:
        raise SettingsError(f"The stored scores do not reach a rate of {target:g}. Give folders.")
    return tally


def _warn_if_few(count: int, unit: str, errors_per_unit: float) -> None:
    """A target that allows less than one error in all the data is met only by making none."""
    if 0 < errors_per_unit * count < 1 - _SLACK:
        log.warning(
            "Too little data to show this target: it takes at least %s, and there are %d. "
            "The threshold makes no such error here, but may on new images.",
            counted(math.ceil(1 / errors_per_unit - 1e-6), unit),
            count,
        )


def _warn_of_labels(model: Model, measured: dict[str, Tally], threshold: float) -> None:
    """A target met by some labels, or by all together, can silence the others."""
    if 0 < len(measured) < len(model.labels):
        log.warning(
            "The threshold was measured on %s alone, but applies to every label of the model. "
            "`--per-label` leaves the others as they are.",
            first_few(measured),
        )
    tallies = {each.label: tally_of_detections([each]) for each in model.held_out}
    tallies |= {label: tally for label, tally in measured.items() if tally.objects}
    fallen = []
    for label, tally in tallies.items():
        before, now = tally.at(model.thresholds[label]).detected, tally.at(threshold).detected
        if now < before and now <= _POOR_RECALL * tally.objects:
            fallen.append(f"{label} ({now} of {tally.objects} found, down from {before})")
    if fallen:
        log.warning(
            "At this threshold, recall falls to little or nothing for %s.", first_few(fallen)
        )


def _between(tally: Tally, row: int) -> float:
    """A short number about halfway from this row's score down to the next one."""
    high = min(float(tally.thresholds[row]), 1.0)
    if row + 1 == len(tally.thresholds):
        return high
    low = float(tally.thresholds[row + 1])
    shortened = (round((low + high) / 2, digits) for digits in range(3, 18))
    return next((value for value in shortened if low < value <= high), high)
