"""Metrics from the scores that training measured on held-out images and stored in the model."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from detector.evaluation.average_precision import average_precision
from detector.evaluation.metrics import Metrics, ratio
from detector.evaluation.tally import Tally
from detector.model.model import HeldOut, Model

_Z = 1.96


@dataclass(frozen=True)
class HeldOutMetrics(Metrics):
    label: str
    objects: int
    images: int
    windows: int
    recall: float | None
    precision: float | None
    false_alarms_per_image: float | None
    false_alarms_per_window: float | None
    ap: float | None
    threshold: float
    ap_interval: list[float] | None
    distinct_objects: int | None  # these three are None in a model of format 1
    training_objects: int | None
    chose_recipe: bool | None
    count_bias: float | None  # these three are None unless whole images were fully annotated
    exact_counts: float | None
    exact_counts_of_all_labels: float | None


def held_out_metrics(model: Model) -> list[HeldOutMetrics]:
    overall = _share_exact(model.held_out, model.thresholds)
    return [_measure_label(each, model.thresholds[each.label], overall) for each in model.held_out]


def held_out_average_precision(held_out: HeldOut) -> float:
    """Compute average precision at an IoU of 0.5."""
    scores = np.concatenate([held_out.alarms, held_out.hits])  # a tie goes to the false alarm
    is_hit = np.arange(len(scores)) >= len(held_out.alarms)
    return average_precision(scores, is_hit, held_out.objects)


def _measure_label(held_out: HeldOut, threshold: float, overall: float | None) -> HeldOutMetrics:
    point = tally_of_detections([held_out]).at(threshold)
    ap = held_out_average_precision(held_out) if held_out.objects else None
    surplus = point.false_alarms - point.missed
    evidence = held_out.distinct_objects or held_out.objects
    return HeldOutMetrics(
        label=held_out.label,
        objects=held_out.objects,
        images=held_out.images,
        windows=held_out.windows,
        recall=point.recall,
        precision=point.precision,
        false_alarms_per_image=point.false_alarms_per_image,
        false_alarms_per_window=tally_of_windows([held_out]).at(threshold).false_alarm_rate,
        ap=ap,
        threshold=threshold,
        ap_interval=None if ap is None else wilson_interval(ap, evidence),
        distinct_objects=held_out.distinct_objects,
        training_objects=held_out.training_objects,
        chose_recipe=held_out.chose_recipe,
        count_bias=ratio(surplus, held_out.images) if held_out.counts else None,
        exact_counts=_share_exact([held_out], {held_out.label: threshold}),
        exact_counts_of_all_labels=overall,
    )


def _share_exact(parts: Sequence[HeldOut], thresholds: Mapping[str, float]) -> float | None:
    """Of the images that all these labels held out, return the share with every count right."""
    images, wrong = [], set()
    for part in parts:
        if not part.counts:
            return None
        (above, up_to), threshold = part.counts.exact_ranges.T, thresholds[part.label]
        images.append(set(part.counts.fingerprints.tolist()))
        wrong.update(part.counts.fingerprints[(threshold <= above) | (threshold > up_to)].tolist())
    common = set.intersection(*images) if images else set()
    return ratio(len(common - wrong), len(common))


def wilson_interval(share: float, count: int) -> list[float]:
    """Return the 95% Wilson interval of a share of `count` trials, such as AP over objects."""
    prior = _Z**2 / count
    reach = math.sqrt(prior * share * (1 - share) + prior**2 / 4)
    ends = ((share + prior / 2 + side * reach) / (1 + prior) for side in (-1, 1))
    return [min(max(end, 0.0), 1.0) for end in ends]


def tally_of_detections(parts: Sequence[HeldOut]) -> Tally:
    """Pool the labels. Their false-positive rates add up, even if some had fewer images."""
    alarms = np.concatenate([part.alarms for part in parts])
    images = max(part.images for part in parts)
    weights = [np.full(len(part.alarms), max(images, 1) / max(part.images, 1)) for part in parts]
    objects, counts = sum(part.objects for part in parts), np.concatenate(weights)
    return Tally.of(_join_hits(parts), alarms, objects, images=images, alarm_counts=counts)


def tally_of_windows(parts: Sequence[HeldOut]) -> Tally:
    alarms = np.concatenate([part.window_alarms for part in parts])
    windows = sum(part.windows for part in parts)
    return Tally.of(_join_hits(parts), alarms, sum(part.objects for part in parts), windows=windows)


def _join_hits(parts: Sequence[HeldOut]) -> np.ndarray:
    return np.concatenate([part.hits for part in parts])
