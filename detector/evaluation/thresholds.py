"""The threshold that meets a target, stated in the user's terms."""

import logging
import math
from typing import Any

import numpy as np

from detector.data.wording import counted, first_few, percent
from detector.detection.detector import Detector, load
from detector.errors import SettingsError
from detector.evaluation.held_out import tally_of_detections, tally_of_windows
from detector.evaluation.sets import EvaluationSet, File
from detector.evaluation.tally import OperatingPoint, Tally
from detector.evaluation.whole_images import JudgedImages
from detector.model.record import Model
from detector.runtime.threads import limit_threads

log = logging.getLogger(__name__)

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
    jobs: int | None = None,
    **data: Any,
) -> OperatingPoint:
    """The threshold that meets the one target given, or is `value`, and what it finds.

    `data` names folders or annotations with the arguments of `evaluate`. Without it, the held-out
    scores stored in the model are used. Keep the result by `model.with_threshold(point.threshold)`.
    """
    targets = {
        "false_alarm_rate": false_alarm_rate,
        "false_alarms_per_image": false_alarms_per_image,
        "precision": precision,
        "recall": recall,
        "value": value,
    }
    given = [(name, target) for name, target in targets.items() if target is not None]
    if len(given) != 1:
        raise SettingsError(f"Give exactly one target, of: {', '.join(targets)}.")
    [(name, target)] = given
    source = EvaluationSet(**data)
    _check_target(name, target, source)
    detector = model if isinstance(model, Detector) else load(model)
    with limit_threads(jobs):
        scored = None if source.is_empty else source.score(detector)
    tally = scored.tally if scored else _stored(detector.model, name, target)
    point = tally.at(target) if name == "value" else meet_target(tally, name, target)
    if len(detector.labels) > 1:
        measured = scored.tallies if isinstance(scored, JudgedImages) else {}
        _warn_of_labels(detector.model, measured, point.threshold)
    return point


def meet_target(tally: Tally, name: str, target: float) -> OperatingPoint:
    """For recall, the highest threshold that meets the target; for the others, the lowest."""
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


def _check_target(name: str, target: float, source: EvaluationSet) -> None:
    if name == "false_alarms_per_image":
        if not 0 <= target < math.inf:
            raise SettingsError(f"{name} is {target}; give a number, 0 or more.")
        if source.positives is not None:
            raise SettingsError("Folders give rates per window: ask for `--false-alarm-rate`.")
    elif not 0 <= target <= 1:
        raise SettingsError(f"{name} is {target}; give a number from 0 to 1, such as 0.95.")
    elif name == "false_alarm_rate" and source.boxes is not None:
        raise SettingsError("Annotations give rates per image: ask for `--false-alarms-per-image`.")


def _stored(model: Model, name: str, target: float) -> Tally:
    if not model.held_out:
        if name == "value":
            return Tally.of([], [], objects=0)
        raise SettingsError("The model stores no held-out scores. Give folders or annotations.")
    log.info("Using the held-out scores stored in the model.")
    if name != "false_alarm_rate":
        return tally_of_detections(model.held_out)
    tally = tally_of_windows(model.held_out)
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
            "The threshold was measured on %s alone, but applies to every label of the model.",
            first_few(measured),
        )
    tallies = {each.label: tally_of_detections([each]) for each in model.held_out}
    tallies |= {label: tally for label, tally in measured.items() if tally.objects}
    fallen = []
    for label, tally in tallies.items():
        before, now = tally.at(model.threshold).detected, tally.at(threshold).detected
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
