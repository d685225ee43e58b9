"""Which objects only one of two models, or sets of predictions, finds in the same images."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from detector.datasets.detections import CORNERS
from detector.datasets.sample import Sample
from detector.evaluation.folders import FolderEvaluation, ScoredFolders
from detector.evaluation.whole_images import BoxEvaluation, MatchedImages

Scored = ScoredFolders | MatchedImages
Object = tuple[Sample, int]  # an image, and a row of its boxes


class Changes(NamedTuple):
    gained: list[Object]
    lost: list[Object]


def metrics_against(scored: Scored, other: Scored | None) -> FolderEvaluation | BoxEvaluation:
    if other is None:
        return scored.metrics()
    gained, lost = ([_record(*each) for each in part] for part in find_changes(scored, other))
    return replace(scored.metrics(), against=other.metrics(), gained=gained, lost=lost)


def find_changes(scored: Scored, other: Scored) -> Changes:
    """Return the objects that only `scored` finds, and those that only `other` does."""
    changes, (samples, now), (_, before) = Changes([], []), _found(scored), _found(other)
    for sample, ours, theirs in zip(samples, now, before, strict=True):
        for row in np.flatnonzero(ours != theirs).tolist():
            (changes.gained if ours[row] else changes.lost).append((sample, row))
    return changes


def _found(scored: Scored) -> tuple[tuple[Sample, ...], list[np.ndarray]]:
    """Return the images, and whether each of their objects is detected at the thresholds."""
    if isinstance(scored, ScoredFolders):
        return scored.crops.positives, list(scored.positives[:, None] >= scored.model.threshold)
    samples, reported = scored.truth.samples, scored.evaluator.is_reported
    pairs = zip(scored.matched, samples, strict=True)
    return samples, [each[reported(each)].object_scores(sample) >= 0 for each, sample in pairs]


def _record(sample: Sample, row: int) -> dict[str, Any]:
    corners = zip(CORNERS, sample.boxes[row].round(3).tolist(), strict=True)
    return {"image": sample.name, "label": sample.labels[row], **dict(corners)}
