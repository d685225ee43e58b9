"""Give each object a rotated box, such that all those of a label lie the same way in theirs.

An annotation's angle says nothing of head and tail, and an upright box has none. Both are found by
rotating each object until it looks most like the others.
"""

import logging
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from detector.config import ANY_ANGLE
from detector.datasets.sample import Sample
from detector.features.orientations import Period
from detector.geometry.boxes import areas, around, centres, move_boxes, sizes
from detector.geometry.rotated import (
    SQUARE,
    angles,
    as_rotated,
    enclosing_boxes,
    rotate_box_axes,
    rotate_boxes,
    wrap_angles,
)
from detector.model.box_regressor import BoxRegressor
from detector.training.dataset import TrainingSet
from detector.training.regression import fit_regressor, jitter_boxes
from detector.training.rotated.thumbnails import Thumbnails

log = logging.getLogger(__name__)

_CIRCLE = np.arange(0, 360, 15.0)
_PLAIN = 0.17  # the part of a window that changes with a turn, alike in all the objects
_STEADY, _VERY_STEADY = 0.86, 0.93  # its mean over its root mean square; Gaussian noise gives 0.8
_LONG, _STEADY_ENDS = 3.0, 0.9  # an aspect ratio; the glint on a shiny screw reaches 0.88
_ONE_SIDED, _FEWEST_LIT = 0.5, 15  # a mean direction's length: an even half circle gives 0.64
_MOST = 0.8  # of the objects, to agree on one pose
_SAMPLE, _SAMPLED_LABELS = 40, 4  # objects and labels, that are looked at
_VARIED = 0.3  # standard deviation of the log of the aspect ratio
_RIGID, _CLEAR_GAIN = 0.35, 0.08  # likenesses
_SYMMETRIES = {
    90: "looks the same after a quarter turn",
    180: "looks the same after a half turn",
    360: "has a head and a tail",
}
_FLIPS = np.array([np.diag([-1.0, 1]), np.diag([1.0, -1])])


class Symmetry(NamedTuple):
    """What alignment found out about a label."""

    period: Period = 360
    roundness: float = 1.0
    mirror_axis: int = 0  # the one of its own that a mirror image reverses
    is_annotated: bool = False  # if not, only its upright boxes can judge a detection


def may_rotation_help(samples: Sequence[Sample], labels: Sequence[str]) -> bool:
    """Return whether the annotations hold angles, or rigid objects seem to lie at their own."""
    if has_angles(samples, labels):
        return True
    for label in labels[:_SAMPLED_LABELS]:
        own = [each for each in samples if label in each.labels]
        boxes = np.concatenate([each.boxes_of(label) for each in own])
        if np.log(np.divide(*sizes(boxes).T)).std() > _VARIED:  # as a long object's are, turned
            objects = Thumbnails(own[:: len(boxes) // _SAMPLE + 1], label)
            before, after = (
                _likenesses(objects, [each], _aspect(each)).mean()
                for each in (as_rotated(objects.upright), _align_axes(objects, rounds=1))
            )
            if after > max(_RIGID, before + _CLEAR_GAIN):
                return True
    return False


def align_objects(
    samples: Sequence[Sample], labels: Sequence[str], rotation: float
) -> tuple[list[Sample], dict[str, Symmetry]]:
    """Return the samples with aligned rotated boxes, and each label's symmetry."""
    outlines = np.concatenate([each.outlines for each in samples])
    names, found = np.array([label for each in samples for label in each.labels]), {}
    for label in labels:
        outlines[names == label], found[label] = _align_label(samples, label, rotation)
    parts = np.split(outlines, np.cumsum([len(each.boxes) for each in samples])[:-1])
    return [replace(each, rotated=part) for each, part in zip(samples, parts, strict=True)], found


def outline_objects(data: TrainingSet, rotation: float) -> tuple[TrainingSet, dict[str, Symmetry]]:
    """Give each object a rotated box, for a kind that need not tell head from tail."""
    samples, found = [source.sample for source in data.sources], dict[str, Symmetry]()
    if not has_angles(samples, data.labels):
        samples, found = align_objects(samples, data.labels, rotation)
        return data.with_samples(samples), found
    for label in data.labels:
        boxes = (np.concatenate([s.boxes_of(label, t) for s in samples]) for t in (False, True))
        found[label] = Symmetry(180, _fit_roundness(*boxes), is_annotated=True)
    return data, found


def has_angles(samples: Sequence[Sample], labels: Sequence[str]) -> bool:
    """Return whether the annotations of these labels are rotated boxes."""
    return _holds_angles(np.concatenate([s.boxes_of(k, True) for s in samples for k in labels]))


def has_rotated_boxes(samples: Sequence[Sample], labels: Sequence[str]) -> bool:
    """Return whether the annotations were drawn as rotated boxes, and not as polygons.

    A polygon's upright box is smaller than the one around its smallest rectangle.
    """
    upright, rotated = (
        np.concatenate([s.boxes_of(k, t) for s in samples for k in labels]) for t in (False, True)
    )
    is_tilted = np.abs(wrap_angles(angles(rotated), 90)) > 1
    return _holds_angles(rotated) and np.median(_misfit(upright, rotated, 1)[is_tilted]) < 0.01


def _align_label(
    samples: Sequence[Sample], label: str, rotation: float
) -> tuple[np.ndarray, Symmetry]:
    upright, stated = (
        np.concatenate([s.boxes_of(label, t) for s in samples]) for t in (False, True)
    )
    is_annotated = _holds_angles(stated)
    if rotation < ANY_ANGLE:  # the range says which way is up
        beyond = np.abs(angles(stated)) > max(rotation, 45)
        boxes = rotate_box_axes(stated, -np.round(angles(stated) / 90) * beyond)
        return boxes, Symmetry(360, _fit_roundness(upright, boxes), 0, is_annotated)
    objects = Thumbnails(samples, label)
    if not is_annotated and _share_one_pose(objects):
        log.info("%s: its boxes show one pose, from which angles are measured.", label)
        return stated, Symmetry(mirror_axis=_choose_mirror_axis(objects, stated))
    boxes = stated if is_annotated else _infer_angles(objects)
    boxes, period = _align_heads(objects, boxes, are_fitted=not is_annotated)
    offsets = np.round((angles(stated) - angles(boxes)) / 90).astype(int) % (period // 90)
    if is_annotated and np.bincount(offsets).max() > _MOST * len(boxes):
        boxes = rotate_box_axes(boxes, np.bincount(offsets).argmax())  # as they were drawn
    source = "the annotations" if is_annotated else "its looks"
    log.info("%s: angles come from %s. It %s.", label, source, _SYMMETRIES[period])
    axis = _choose_mirror_axis(objects, boxes)
    return boxes, Symmetry(period, _fit_roundness(upright, boxes), axis, is_annotated)


def crop_symmetry(crops: Sequence[Sample], rotation: float) -> Symmetry:
    """Return the symmetry of crops, which all show one pose."""
    if rotation < ANY_ANGLE:
        return Symmetry()
    objects = Thumbnails(crops[:: len(crops) // _SAMPLE + 1], crops[0].labels[0])
    return Symmetry(mirror_axis=_choose_mirror_axis(objects, as_rotated(objects.upright)))


def _choose_mirror_axis(objects: Thumbnails, boxes: np.ndarray) -> int:
    """Choose the flip that changes objects least. The other could swap head and tail."""
    usual, *mirrored = (
        objects.vectors(boxes, _aspect(boxes), flip).mean(axis=0) for flip in (None, *_FLIPS)
    )
    return int(np.argmin([np.linalg.norm(each - usual) for each in mirrored]))


def _holds_angles(boxes: np.ndarray) -> bool:
    return bool(np.mean(np.abs(wrap_angles(angles(boxes), 90)) > 1) > 0.1)


def _aspect(boxes: np.ndarray) -> float:
    return float(np.median(np.divide(*sizes(boxes).T)))


def _fit_roundness(upright: np.ndarray, boxes: np.ndarray) -> float:
    """Return the roundness that best gives the annotations' upright boxes."""
    choices = np.geomspace(1, 4, 15).tolist()
    return min(choices, key=lambda each: _misfit(upright, boxes, each).mean())


def _align_heads(
    objects: Thumbnails, boxes: np.ndarray, are_fitted: bool = False
) -> tuple[np.ndarray, Period]:
    """Put long sides along x and heads one way. Also return the turn that changes nothing."""
    boxes = rotate_box_axes(boxes, np.less(*sizes(boxes).T))
    is_square = _aspect(boxes) < SQUARE
    aspect, has_axis = 1 if is_square else _aspect(boxes), True

    def change(quarters: int, *flips: np.ndarray | None) -> np.ndarray:
        own, other = (
            np.sum([objects.vectors(each, aspect, flip) for flip in flips], 0, np.float32)
            for each in (boxes, rotate_box_axes(boxes, quarters))
        )
        return np.asarray((own - other) / np.linalg.norm(own - own.mean(), axis=1, keepdims=True))

    if is_square:
        sideways, has_axis = _agree_signs(change(1, None, -np.eye(2)), _STEADY)
        boxes = rotate_box_axes(boxes, sideways)
    # The ends are compared first, since light from one side makes the flanks differ too.
    ends = None, _FLIPS[1]
    tests = [(ends, _STEADY), ((None,), _VERY_STEADY)]
    if are_fitted and aspect > _LONG:  # fitting lines thin objects up by their glints and shadows
        tests = [(ends, _STEADY_ENDS)]
    for flips, least in tests:
        backwards, has_head = _agree_signs(change(2, *flips), least)
        headed = rotate_box_axes(boxes, 2 * backwards)
        if has_head and not _follows_light(angles(headed)):
            return headed, 360
    return boxes, 180 if has_axis else 90


def _follows_light(degrees: np.ndarray) -> bool:
    """Return whether objects lie along every axis, and yet their heads avoid half the circle.

    Then the "head" is only the end that is nearer a lamp.
    """
    heads, axes = (abs(np.exp(1j * np.radians(n * degrees)).mean()) for n in (1, 2))
    return len(degrees) >= _FEWEST_LIT and heads > _ONE_SIDED > axes


def _agree_signs(differences: np.ndarray, steadiness: float) -> tuple[np.ndarray, bool]:
    """Return which rows to negate so that all point one way, and whether they then do."""
    some = _unit(differences[:: len(differences) // 500 + 1])
    signs = np.sign(differences @ (np.linalg.eigh(some @ some.T)[1][:, -1] @ some))
    rows = differences * signs[:, None]
    # Along the others' direction, a real feature is plain in every object; noise is often near 0.
    along = (rows * _unit(rows.sum(axis=0) - rows)).sum(axis=1)
    is_real = along.mean() > max(_PLAIN, steadiness * np.sqrt(np.mean(along**2)))
    return (signs < 0).astype(int), bool(is_real)


def _unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.linalg.norm(rows, axis=-1, keepdims=True).clip(1e-6)


def _likenesses(objects: Thumbnails, choices: Sequence[np.ndarray], aspect: float) -> np.ndarray:
    """Return (choices, objects): how like the others, in their first choice, each is there."""
    first = objects.vectors(choices[0], aspect)
    [cells] = objects.window(aspect).grids(centre := first.mean(axis=0, dtype=np.float32)).values()
    cells[:] = cells.mean(axis=(0, 1))  # what is the same in every cell says nothing of pose
    own = _unit(first - centre)
    others = _unit(own.sum(axis=0) - own)
    views = (_unit(objects.vectors(boxes, aspect) - centre) for boxes in choices)
    return np.array([(each * others).sum(axis=1) for each in views])


def _share_one_pose(objects: Thumbnails) -> bool:
    """Return whether most objects are likest the others as they stand."""
    aspect = _aspect(objects.upright)
    boxes = _inscribe(objects.upright, np.zeros(len(objects.upright)), aspect, 1)
    best = _likenesses(objects, [rotate_boxes(boxes, each) for each in _CIRCLE], aspect).argmax(
        axis=0
    )
    share = np.mean(np.abs(wrap_angles(_CIRCLE[best], 180)) <= 15)
    return bool(share > _MOST)


def _infer_angles(objects: Thumbnails) -> np.ndarray:
    """Return a rotated box inside each upright one."""
    boxes, random = (
        _align_heads(objects, _align_axes(objects, rounds=3))[0],
        np.random.default_rng(0),
    )
    for _ in range(3):
        boxes = _regress_boxes(objects, boxes, random)
    return boxes


def _align_axes(objects: Thumbnails, rounds: int) -> np.ndarray:
    """Lay each box along its edges' spread, then at the angle where it is likest the rest."""
    upright, degrees = objects.upright, objects.long_axes()
    for _ in range(rounds):
        aspect, roundness = _fit_shape(upright, degrees)
        choices = [_inscribe(upright, degrees + each, aspect, roundness) for each in _CIRCLE]
        misfits = np.array([_misfit(upright, each, roundness) for each in choices])
        scores = _likenesses(objects, choices, aspect) - 0.2 * misfits
        degrees = degrees + _CIRCLE[scores.argmax(axis=0)]
    return _inscribe(upright, degrees, aspect, roundness)


def _regress_boxes(
    objects: Thumbnails, boxes: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """Move each box by a regressor that has learned from the other half of them."""
    aspect, half = _aspect(boxes), random.permutation(len(boxes)) % 2 == 0
    cells, copies = objects.window(aspect).object_size, min(1500 // len(boxes) + 1, 20)
    off = [jitter_boxes(boxes, cells, random.normal(size=(len(boxes), 5))) for _ in range(copies)]
    vectors = np.stack([objects.vectors(each, aspect) for each in (boxes, *off)])
    corrections = np.stack([BoxRegressor.corrections(each, boxes) for each in off])
    placed, gains = boxes.copy(), np.ones(vectors.shape[-1], np.float32)
    for own in (half, ~half) if len(boxes) > 1 else ():
        regressor = fit_regressor(
            np.concatenate(vectors[1:, ~own]), np.concatenate(corrections[:, ~own]), gains
        )
        placed[own] = regressor.apply(vectors[0, own], boxes[own])
    return placed


def _misfit(upright: np.ndarray, boxes: np.ndarray, roundness: float) -> np.ndarray:
    return np.abs(np.log(sizes(enclosing_boxes(boxes, roundness)) / sizes(upright))).mean(axis=1)


def _fit_shape(upright: np.ndarray, degrees: np.ndarray) -> tuple[float, float]:
    """Return the aspect ratio and roundness that best explain the upright boxes."""
    return min(
        product(np.geomspace(1, 12, 25).tolist(), (1.0, 1.3, 2.0)),
        key=lambda shape: _misfit(upright, _inscribe(upright, degrees, *shape), shape[1]).mean(),
    )


def _inscribe(
    upright: np.ndarray, degrees: np.ndarray, aspect: float, roundness: float
) -> np.ndarray:
    """Return rotated boxes of this shape, whose upright ones are as large as those given."""
    unit = rotate_boxes(around(centres(upright), np.array([aspect, 1])), degrees)
    scale = np.sqrt(areas(upright) / areas(enclosing_boxes(unit, roundness)))
    return move_boxes(unit, centres(upright), sizes(unit) * scale[:, None])
