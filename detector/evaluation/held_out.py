"""Figures from the scores that training measured on held-out images and stored in the model."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from detector.evaluation.average_precision import average_precision
from detector.evaluation.figures import Figures
from detector.evaluation.tally import Tally
from detector.model.record import HeldOut


@dataclass(frozen=True)
class HeldOutFigures(Figures):
    label: str
    objects: int
    images: int
    windows: int
    recall: float | None
    precision: float | None
    false_alarms_per_image: float | None
    false_alarms_per_window: float | None
    ap: float | None


def figures(held_out: HeldOut, threshold: float) -> HeldOutFigures:
    point = tally_of_detections([held_out]).at(threshold)
    scores = np.concatenate([held_out.alarms, held_out.hits])  # a tie goes to the false alarm
    correct = np.arange(len(scores)) >= len(held_out.alarms)
    return HeldOutFigures(
        label=held_out.label,
        objects=held_out.objects,
        images=held_out.images,
        windows=held_out.windows,
        recall=point.recall,
        precision=point.precision,
        false_alarms_per_image=point.false_alarms_per_image,
        false_alarms_per_window=tally_of_windows([held_out]).at(threshold).false_alarm_rate,
        ap=average_precision(scores, correct, held_out.objects) if held_out.objects else None,
    )


def tally_of_detections(parts: Sequence[HeldOut]) -> Tally:
    """All the labels together. Their rates add up, though some were tried on fewer images."""
    alarms = np.concatenate([part.alarms for part in parts])
    images = max(part.images for part in parts)
    weights = [np.full(len(part.alarms), max(images, 1) / max(part.images, 1)) for part in parts]
    objects = sum(part.objects for part in parts)
    return Tally.of(
        _hits(parts), alarms, objects, images=images, alarm_counts=np.concatenate(weights)
    )


def tally_of_windows(parts: Sequence[HeldOut]) -> Tally:
    alarms = np.concatenate([part.window_alarms for part in parts])
    windows = sum(part.windows for part in parts)
    return Tally.of(_hits(parts), alarms, sum(part.objects for part in parts), windows=windows)


def _hits(parts: Sequence[HeldOut]) -> np.ndarray:
    return np.concatenate([part.hits for part in parts])
