"""Scores of single windows, without suppression: what rates per window are made from."""

import numpy as np
from msgspec.structs import replace

from detector.datasets.sample import Sample
from detector.detection.forward import rescore
from detector.detection.screening import screen
from detector.features.placed import fitted_boxes, place
from detector.features.pyramid import Pyramid
from detector.geometry.rotated import as_rotated
from detector.model.model import Model
from detector.model.template import SCREENED_OUT, Candidates, Template
from detector.runtime.libraries import single_threaded_opencv

_CHUNK = 512
_DIGITS = 2  # of the screen's decision, where it stands in for the classifier's


def crop_candidates(template: Template, crops: list[tuple[Pyramid, np.ndarray]]) -> Candidates:
    """One window on the box of each crop."""
    window = template.window
    placed = [place(each, window, fitted_boxes(window, box), crop=True) for each, box in crops]
    vectors, boxes = np.concatenate(placed), np.concatenate([box for _, box in crops])
    boxes = as_rotated(boxes) if template.scales.poses else boxes
    return template.rescore(vectors, boxes, template.screen.decide(vectors))


@single_threaded_opencv
def score_crops(model: Model, crops: list[Sample], beside_scenes: bool) -> np.ndarray:
    """For each crop, the best score of any template placed on its box.

    Crops to be compared with `score_scene` take its shortcut too, so that both are treated alike.
    """
    opened = [(Pyramid(crop.pixels(model.needs_colour)), crop.boxes) for crop in crops]
    best = np.zeros(len(crops))
    for template in _sizeless(model):
        found = crop_candidates(template, opened)
        is_low = beside_scenes & (found.screened < template.rescore_threshold)
        best = np.maximum(
            best, np.where(is_low, _estimated(template, found.screened), found.scores)
        )
    return best


@single_threaded_opencv
def score_scene(model: Model, scene: Sample) -> tuple[np.ndarray, np.ndarray]:
    """The scores of all an image's windows, and how many windows have each.

    Where detection never rescores, the screen's decision stands in.
    """
    pyramid, templates = Pyramid(scene.pixels(model.needs_colour)), _sizeless(model)
    scores, counts = [np.empty(0)], [np.empty(0, np.int64)]
    for batch in screen(pyramid, [each.unscreened() for each in templates]):
        for template, hits in zip(templates, batch, strict=True):
            is_low = hits.decisions < template.rescore_threshold
            rounded, times = np.unique(hits.decisions[is_low].round(_DIGITS), return_counts=True)
            scores.append(_estimated(template, rounded))
            counts.append(times)
            rest = hits[~is_low]
            for start in range(0, len(rest), _CHUNK):
                part = rest[start : start + _CHUNK]
                scores.append(rescore(pyramid, template, part).scores)
                counts.append(np.ones(len(part), np.int64))
    return np.concatenate(scores), np.concatenate(counts)


def _sizeless(model: Model) -> list[Template]:
    """A crop's size says nothing of its object's, and its box is not asked for."""
    return [replace(each, size_prior=None, box_regressor=None) for each in model.templates]


def _estimated(template: Template, screened: np.ndarray) -> np.ndarray:
    return template.calibration.score(screened.round(_DIGITS)) * SCREENED_OUT
