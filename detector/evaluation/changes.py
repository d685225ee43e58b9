"""Which objects one model finds and another does not, on the same data."""

from dataclasses import replace
from typing import Any

import numpy as np

from detector.datasets.detections import CORNERS
from detector.datasets.sample import Sample
from detector.evaluation.folders import FolderEvaluation, ScoredFolders
from detector.evaluation.whole_images import BoxEvaluation, MatchedImages

Scored = ScoredFolders | MatchedImages


def metrics_against(scored: Scored, other: Scored | None) -> FolderEvaluation | BoxEvaluation:
    if other is None:
        return scored.metrics()
    (samples, now), (_, before) = _found(scored), _found(other)
    gained, lost = (
        [
            _record(sample, row)
            for sample, ours, theirs in zip(samples, first, second, strict=True)
            for row in np.flatnonzero(ours & ~theirs).tolist()
        ]
        for first, second in ((now, before), (before, now))
    )
    return replace(scored.metrics(), against=other.metrics(), gained=gained, lost=lost)


def _found(scored: Scored) -> tuple[tuple[Sample, ...], list[np.ndarray]]:
    """For each image, whether each of its objects is detected at the model's thresholds."""
    if isinstance(scored, ScoredFolders):
        return scored.crops.positives, list(scored.positives[:, None] >= scored.model.threshold)
    samples, reported = scored.truth.samples, scored.evaluator.is_reported
    pairs = zip(scored.matched, samples, strict=True)
    return samples, [each[reported(each)].object_scores(sample) >= 0 for each, sample in pairs]


def _record(sample: Sample, row: int) -> dict[str, Any]:
    corners = zip(CORNERS, sample.boxes[row].round(3).tolist(), strict=True)
    return {"image": sample.name, "label": sample.labels[row], **dict(corners)}
