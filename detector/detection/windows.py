"""Scores of single windows, without suppression: what rates per window are made from."""

import numpy as np

from detector.data.images import read_image
from detector.data.sample import Sample
from detector.detection.scan import searches_of
from detector.detection.screening import screen
from detector.features.placed import fitted_boxes, place
from detector.features.pyramid import Pyramid
from detector.model.record import Model, Template
from detector.runtime.libraries import quiet_opencv

_CHUNK = 512
_DIGITS = 2  # of the screen's decision, where it stands in for the classifier's


@quiet_opencv
def score_crops(model: Model, crops: list[Sample], beside_scenes: bool) -> np.ndarray:
    """For each crop, the best score of any template placed on its box.

    Crops to be compared with `score_scene` take its shortcut too, so that both are treated alike.
    """
    pyramids = [Pyramid(read_image(crop.image, model.needs_colour)) for crop in crops]
    best = np.zeros(len(crops))
    for template in model.templates:
        window = template.window
        vectors = np.concatenate([
            place(pyramid, window, fitted_boxes(window, crop.boxes), crop=True)
            for pyramid, crop in zip(pyramids, crops, strict=True)
        ])  # fmt: skip
        screened = template.screen.decide(vectors)
        scores = template.score(template.classifier.decide(vectors), screened)
        if beside_scenes:
            scores = np.where(screened < template.floor, _estimated(template, screened), scores)
        best = np.maximum(best, scores)
    return best


@quiet_opencv
def score_scene(model: Model, scene: Sample) -> tuple[np.ndarray, np.ndarray]:
    """The scores of all an image's windows, and how many windows have each.

    Below a template's floor, where detection never rescores, the screen's decision stands in.
    """
    pyramid = Pyramid(read_image(scene.image, model.needs_colour))
    scores, counts = [np.empty(0)], [np.empty(0, np.int64)]
    for batch in screen(pyramid, searches_of(model, "all")):
        for template, hits in zip(model.templates, batch, strict=True):
            deep = hits.decisions < template.floor
            rounded, times = np.unique(hits.decisions[deep].round(_DIGITS), return_counts=True)
            scores.append(_estimated(template, rounded))
            counts.append(times)
            rest = hits[~deep]
            for start in range(0, len(rest), _CHUNK):
                part = rest[start : start + _CHUNK]
                decisions = template.classifier.decide(part.vectors())
                scores.append(template.score(decisions, part.decisions))
                counts.append(np.ones(len(part), np.int64))
    return np.concatenate(scores), np.concatenate(counts)


def _estimated(template: Template, screened: np.ndarray) -> np.ndarray:
    return template.score(screened.round(_DIGITS), np.full(len(screened), -np.inf))
