"""Tell unmarked objects from ordinary false alarms."""

import numpy as np

from detector.features.placed import place
from detector.geometry.boxes import centres
from detector.geometry.overlap import best_ioa, best_iou
from detector.geometry.suppression import Overlap, non_max_suppression
from detector.training.dataset import Kind
from detector.training.validation import Attempt

_IMAGES, _ALARMS = 12, 3  # that are looked at; the alarms are each image's strongest
_LEAST_LIKENESS = 0.38  # a cosine. Objects that differ more are as unlike each other as clutter
_MANY = 0.4  # of the alarms


def likely_unmarked(attempt: Attempt) -> list[str]:
    """Held-out alarms that are as like the objects as those are like each other, if many are."""
    cache, result, spec = attempt.cache, attempt.result, attempt.result.spec
    mean = cache.background.mean(axis=0, dtype=np.float32)

    def directions(vectors: np.ndarray) -> np.ndarray:
        rows = vectors - mean
        return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1)

    places, alarms, objects = [], [np.empty(0)], [np.empty(0)]
    scenes = [
        (source, found)
        for source, found in zip(result.sources, result.found, strict=True)
        if source.kind is Kind.SCENE and not source.sample.is_partial
        if len(spec.objects(source.sample))
    ]
    for source, found in scenes[:_IMAGES]:
        sample, pyramid = source.sample, source.pyramid([spec.window])
        windows = found.windows[np.argsort(-found.screened, kind="stable")]
        is_clear = best_iou(windows, sample.boxes) < 0.1
        is_clear &= best_ioa(windows, sample.boxes) < 0.5
        windows = windows[is_clear & spec.is_background(windows, sample)]
        windows = windows[non_max_suppression(windows, Overlap())[:_ALARMS]]
        others = directions(cache.positives.vectors[cache.positives.folds != source.fold][:2000])
        for kind, boxes in ((alarms, windows), (objects, spec.windows_on(spec.objects(sample)))):
            kind.append((directions(place(pyramid, spec.window, boxes)) @ others.T).max(axis=1))
        places += [f"at {x:.0f},{y:.0f} in {sample.name}" for x, y in centres(windows)]
    if not places:
        return []
    likeness = np.concatenate(alarms)
    count = np.count_nonzero(likeness >= max(np.median(np.concatenate(objects)), _LEAST_LIKENESS))
    best = np.argsort(-likeness, kind="stable")[:count]
    return [places[row] for row in best] if count >= _MANY * len(places) else []
