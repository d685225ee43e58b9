"""Scores of single windows, without suppression: what rates per window are made from.

Detection never classifies a window under its generator's low threshold. For those, the
generator's decision stands in, so that a curve can go on to high false-alarm rates.
"""

import numpy as np
from msgspec.structs import replace

from detector.datasets.sample import Sample
from detector.detection.forward import CHUNK, propose, score_boxes
from detector.features.pyramid import Pyramid
from detector.model.model import Model
from detector.model.template import PRUNED_SHARE, Candidates, Template
from detector.runtime.libraries import single_threaded_opencv

_DIGITS = 2  # of a generator's decision, so that a scene's windows have few distinct scores


@single_threaded_opencv
def score_crops(model: Model, crops: list[Sample], beside_scenes: bool) -> np.ndarray:
    """Return, for each crop, the best score of any template on its box.

    Crops to be compared with `score_scene` take its shortcut too, so that both are treated alike.
    """
    opened = [(Pyramid(crop.pixels(model.needs_colour)), crop.boxes) for crop in crops]
    best = np.zeros(len(crops))
    for template in _without_sizes(model):
        found = Candidates.joined([score_boxes(p, template, box, True) for p, box in opened])
        is_low = beside_scenes & (found.proposal_decisions < template.generator.low_threshold)
        estimates = _estimate_scores(template, found.proposal_decisions)
        best = np.maximum(best, np.where(is_low, estimates, found.scores))
    return best


@single_threaded_opencv
def score_scene(model: Model, scene: Sample) -> tuple[np.ndarray, np.ndarray]:
    """Return the scores of all an image's windows, and how many windows have each."""
    pyramid, templates = Pyramid(scene.pixels(model.needs_colour)), _without_sizes(model)
    scores, counts = [np.empty(0)], [np.empty(0, np.int64)]
    for batch in propose(pyramid, [each.exhaustive() for each in templates]):
        for index, found in batch.items():
            template = templates[index]
            is_low = found.decisions < template.generator.low_threshold
            rounded, times = np.unique(found.decisions[is_low].round(_DIGITS), return_counts=True)
            scores.append(_estimate_scores(template, rounded))
            counts.append(times)
            rest = found[~is_low]
            for start in range(0, len(rest), CHUNK):
                scores.append(template.classify(rest[start : start + CHUNK]).scores)
            counts.append(np.ones(len(rest), np.int64))
    return np.concatenate(scores), np.concatenate(counts)


def _without_sizes(model: Model) -> list[Template]:
    """A crop's size says nothing of its object's, and its box is not asked for."""
    return [replace(each, size_prior=None, box_regressor=None) for each in model.templates]


def _estimate_scores(template: Template, decisions: np.ndarray) -> np.ndarray:
    return template.calibration.score(decisions.round(_DIGITS)) * PRUNED_SHARE
