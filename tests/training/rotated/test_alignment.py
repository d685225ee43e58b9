import numpy as np
import pytest

from detector.datasets.sample import Sample
from detector.geometry.overlap import iou
from detector.geometry.rotated import enclosing_boxes, rotate_box_axes, wrap_angles
from detector.training.rotated.alignment import align_objects
from tests import parts


def align(label, has_angles, rotation=180, most_degrees=180):
    """The true boxes, the aligned ones and the symmetry. Given angles are from any side."""
    random, made = np.random.default_rng(0), parts.scenes(0, 30, (label,), most_degrees)
    samples = [
        Sample(
            *(image, "", image.shape[1::-1], enclosing_boxes(boxes), labels),
            rotated=rotate_box_axes(boxes, random.integers(4)) if has_angles else None,
        )
        for image, boxes, labels in made
    ]
    aligned, symmetries = align_objects(samples, [label], rotation)
    truth = np.concatenate([boxes for _, boxes, _ in made])
    return truth, np.concatenate([each.outlines for each in aligned]), symmetries[label]


@pytest.mark.parametrize(("label", "period"), [("key", 360), ("plate", 180), ("nut", 90)])
def test_annotated_boxes_keep_their_place_and_all_point_one_way(label, period):
    truth, found, symmetry = align(label, has_angles=True)
    turns = found[:, 4] - truth[:, 4]
    assert (symmetry.period, symmetry.is_annotated) == (period, True)
    assert iou(truth, found).diagonal() == pytest.approx(1)
    assert wrap_angles(turns - turns[0], period) == pytest.approx(0, abs=1e-6)


def test_angles_are_inferred_inside_upright_boxes():
    truth, found, symmetry = align("plate", has_angles=False)
    assert (symmetry.period, symmetry.is_annotated) == (180, False)
    assert np.median(np.abs(wrap_angles(found[:, 4] - truth[:, 4], 180))) < 5


def test_a_limited_range_says_which_way_is_up():
    truth, found, _ = align("key", has_angles=True, rotation=30, most_degrees=30)
    assert found == pytest.approx(truth)
