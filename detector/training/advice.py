"""Warnings about the annotations and the result, each with what the user can do."""

import logging
from collections.abc import Sequence

import numpy as np

from detector.config import Settings
from detector.features.warping import warp_windows
from detector.geometry.boxes import centres, sizes
from detector.geometry.overlap import best_ioa, best_iou
from detector.geometry.suppression import Overlap, non_max_suppression
from detector.model.model import Model
from detector.training.dataset import Role, TrainingSet
from detector.training.held_out import Trained
from detector.wording import counted, first_few

log = logging.getLogger(__name__)

_REACH = 1.4  # an object this many times outside the scanned heights cannot be boxed well
_POOR = 0.7  # recall or precision
_IMAGES, _ALARMS = 12, 3  # that are searched for unmarked objects; each image's strongest alarms
_OBJECTS = 30  # of each of those images, and random windows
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


def advise_untried(data: TrainingSet, settings: Settings) -> str:
    """Return a sentence on the first method that the settings kept out of the race, if any."""
    if data.from_crops:
        return " Boxes in whole images would teach more than crops."
    if settings.features and not settings.is_deep:
        return " Without `--features`, training also tries pretrained networks."
    if settings.backbone:
        return " Without `--backbone`, training also tries other features."
    return " Without `--effort quick`, training tries more." * (settings.effort == "quick")


def warn_if_poor(trained: Sequence[Trained], model: Model, advice: str) -> None:
    """Name the labels whose held-out recall or precision is low, or unknown."""
    held_out, poor = {each.label: each for each in model.held_out if each.objects}, {}
    if unknown := [label for label in model.labels if label not in held_out]:
        log.warning(
            "Too few images of %s to hold any out, so its accuracy is unknown. Add images.",
            first_few(unknown),
        )
    for label, scores in held_out.items():
        threshold = model.thresholds[label]
        hits, alarms = (int((each >= threshold).sum()) for each in (scores.hits, scores.alarms))
        if hits < _POOR * max(scores.objects, hits + alarms):
            poor[label] = (
                f"{label} ({hits} of {scores.objects} found, {counted(alarms, 'false alarm')})"
            )
    if poor:
        log.warning(
            "The held-out results are poor for %s. Add examples, and check that every object is "
            "marked; `detector evaluate --report` shows the mistakes.%s",
            *(first_few(list(poor.values())), advice),
        )
    for label in poor:
        own = (each for each in trained if each.template.label == label)
        if places := [place for each in own for place in _find_unmarked(each)]:
            log.warning(
                "Some of the background looks just like %s: %s. What is unmarked is learned as "
                "background, so mark every object, or add `--partial`.",
                *(label, first_few(places)),
            )


def _find_unmarked(trained: Trained) -> list[str]:
    """Name the false alarms that are as like the objects as those are like each other, if many."""
    spec, random = trained.validation.spec, np.random.default_rng(0)
    scenes = [
        (source, found)
        for source, found in trained.validation.found.items()
        if source.role is Role.SCENE and not source.sample.is_partial
        if len(spec.objects(source.sample))
    ][:_IMAGES]
    places, vectors = [], []
    for source, found in scenes if len(scenes) > 1 else ():
        sample, pyramid = source.sample, source.pyramid([spec.window])
        windows = found.windows[np.argsort(-found.proposal_decisions, kind="stable")]
        is_clear = (best_iou(windows, sample.boxes) < 0.1) & (best_ioa(windows, sample.boxes) < 0.5)
        windows = windows[is_clear & spec.is_background(windows, sample)]
        windows = windows[non_max_suppression(windows, Overlap())[:_ALARMS]]
        own = spec.fit_windows(spec.objects(sample)[:_OBJECTS])
        kinds = windows, own, spec.random_windows(sample.size, _OBJECTS, random)
        vectors.append([warp_windows(pyramid, spec.window, boxes) for boxes in kinds])
        places += [f"at {x:.0f},{y:.0f} in {sample.name}" for x, y in centres(windows)]
    if not places:
        return []
    mean = np.concatenate([each[2] for each in vectors]).mean(axis=0, dtype=np.float32)

    def directions(some: np.ndarray) -> np.ndarray:
        return (some - mean) / np.linalg.norm(some - mean, axis=1, keepdims=True).clip(1)

    def likenesses(kind: int) -> np.ndarray:
        """Return each alarm's or object's cosine to the likest object of another image."""
        objects, cosines = [directions(own[1]) for own in vectors], []
        for k, own in enumerate(vectors):
            others = np.concatenate(objects[:k] + objects[k + 1 :])
            cosines.append((directions(own[kind]) @ others.T).max(axis=1))
        return np.concatenate(cosines)

    likeness = likenesses(0)
    count = np.count_nonzero(likeness >= max(np.median(likenesses(1)), _LEAST_LIKENESS))
    best = np.argsort(-likeness, kind="stable")[:count]
    return [places[row] for row in best] if count >= _MANY * len(places) else []
