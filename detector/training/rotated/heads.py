"""Keep a rotated template's claim to tell head from tail only if held-out objects bear it out."""

import logging

import numpy as np
from msgspec.structs import replace

from detector.geometry.overlap import find_overlaps
from detector.geometry.rotated import angles, wrap_angles
from detector.model.proposals import Rotated
from detector.model.template import Template
from detector.training.validation import Validation

log = logging.getLogger(__name__)

_AGREEMENT = 0.9  # of the objects that are found
_FEWEST = 4


def confirm_head(template: Template, result: Validation) -> Template:
    """Return the template, with angles that repeat after a half turn if it mixes up the ends."""
    generator = template.generator
    if not isinstance(generator, Rotated) or generator.orientations.period != 360:
        return template
    turns = np.abs(wrap_angles(_measure_turns(result)))
    is_limited = np.ptp(generator.orientations.angles) < 180
    if is_limited or len(turns) < _FEWEST or np.mean(turns < 90) >= _AGREEMENT:
        return template
    log.info("%s: its ends cannot be told apart, so its angles lie within ±90°.", template.label)
    return template.with_generator(orientations=replace(generator.orientations, period=180))


def _measure_turns(result: Validation) -> np.ndarray:
    """Return the angle from each held-out object to the best candidate on it."""
    turns = [np.empty(0)]
    for source, found in result.found.items():
        truth, boxes = result.spec.boxes(source.sample), found.boxes[np.argsort(-found.decisions)]
        pairs = find_overlaps(boxes, truth)
        objects, first = np.unique(pairs.second[pairs.iou >= 0.5], return_index=True)
        turns.append(angles(boxes)[pairs.first[pairs.iou >= 0.5][first]] - angles(truth)[objects])
    return np.concatenate(turns)
