"""Warnings about the annotations and the result, each with what the user can do."""

import logging
from collections.abc import Mapping, Sequence

import numpy as np

from detector.features.warping import warp_windows
from detector.geometry.boxes import centres, sizes
from detector.geometry.overlap import best_ioa, best_iou
from detector.geometry.suppression import Overlap, non_max_suppression
from detector.model.model import HeldOut
from detector.training.dataset import Role, TrainingSet
from detector.training.held_out import Trained
from detector.wording import counted, first_few

log = logging.getLogger(__name__)

_REACH = 1.4  # an object this many times outside the scanned heights cannot be boxed well
_POOR = 0.7  # recall or precision
_IMAGES, _ALARMS = 12, 3  # that are searched for unmarked objects; each image's strongest alarms
_LEAST_LIKENESS = 0.38  # a cosine. Objects that differ more are as unlike each other as clutter
_MANY = 0.4  # of the alarms


def warn_of_unused_boxes(data: TrainingSet) -> None:
    """Name the boxes that the image's edge cuts off, and those that no scan will reach."""
    for spec in data.specs:
        cut_off, unreached = [], []
        for sample in (source.sample for source in data.sources):
            boxes = spec.boxes(sample)
            boxes = boxes[spec.owns(boxes)]
            cut_off += [sample.name] * (len(boxes) - len(spec.objects(sample)))
            heights = sizes(boxes[~spec.generator.reaches(boxes, _REACH)])[:, 1]
            unreached += [f"{height:.0f} pixels in {sample.name}" for height in heights]
        if cut_off:
            log.info(
                "Not learning from %s of %s, mostly cut off by the image's edge: %s",
                *(counted(len(cut_off), "box"), spec.label, first_few(sorted(set(cut_off)))),
            )
        if unreached:
            log.warning(
                "The heights that are scanned leave out %s of %s; see min_size and max_size: %s",
                *(counted(len(unreached), "box"), spec.label, first_few(unreached)),
            )


def warn_if_poor(own: Sequence[Trained], held_out: Mapping[str, HeldOut], threshold: float) -> None:
    """Warn if one label's templates have a low held-out recall or precision, or an unknown one."""
    label = own[0].template.label
    if not (scores := held_out.get(label)) or not scores.objects:
        log.warning(
            "Too few images of %s to hold any out, so its accuracy is unknown. Add images.", label
        )
        return
    hits, alarms = (int((each >= threshold).sum()) for each in (scores.hits, scores.alarms))
    if hits >= _POOR * max(scores.objects, hits + alarms):
        return
    is_deep = own[0].cache.settings.is_deep
    log.warning(
        "The results for %s are poor: on held-out images it found %d of %d, with %d false "
        "alarms. Add examples, and check that every object is marked and that they look "
        "alike; `detector evaluate --report` shows the mistakes.%s",
        *(label, hits, scores.objects, alarms),
        "" if is_deep else " If they bend or vary, try `--features hog,deep`.",
    )
    if places := [place for each in own for place in _find_unmarked(each)]:
        log.warning(
            "Some of the background looks just like %s: %s. What is unmarked is learned as "
            "background, so mark every object, or add `--partial`.",
            *(label, first_few(places)),
        )


def _find_unmarked(trained: Trained) -> list[str]:
    """Name the false alarms that are as like the objects as those are like each other, if many."""
    cache, spec = trained.cache, trained.cache.spec
    mean = cache.background.mean(axis=0, dtype=np.float32)

    def directions(vectors: np.ndarray) -> np.ndarray:
        rows = vectors - mean
        return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1)

    places, alarms, objects = [], [np.empty(0)], [np.empty(0)]
    scenes = [
        (source, found)
        for source, found in trained.validation.found.items()
        if source.role is Role.SCENE and not source.sample.is_partial
        if len(spec.objects(source.sample))
    ]
    for source, found in scenes[:_IMAGES]:
        sample, pyramid = source.sample, source.pyramid([spec.window])
        windows = found.windows[np.argsort(-found.proposal_decisions, kind="stable")]
        is_clear = (best_iou(windows, sample.boxes) < 0.1) & (best_ioa(windows, sample.boxes) < 0.5)
        windows = windows[is_clear & spec.is_background(windows, sample)]
        windows = windows[non_max_suppression(windows, Overlap())[:_ALARMS]]
        others = directions(cache.positives.vectors[cache.positives.folds != source.fold][:2000])
        for kind, boxes in ((alarms, windows), (objects, spec.fit_windows(spec.objects(sample)))):
            vectors = warp_windows(pyramid, spec.window, boxes)
            kind.append((directions(vectors) @ others.T).max(axis=1))
        places += [f"at {x:.0f},{y:.0f} in {sample.name}" for x, y in centres(windows)]
    if not places:
        return []
    likeness = np.concatenate(alarms)
    count = np.count_nonzero(likeness >= max(np.median(np.concatenate(objects)), _LEAST_LIKENESS))
    best = np.argsort(-likeness, kind="stable")[:count]
    return [places[row] for row in best] if count >= _MANY * len(places) else []
