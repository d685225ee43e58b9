from dataclasses import replace

import numpy as np
import pytest

from detector.datasets.annotations import read_annotations
from detector.datasets.sample import Sample
from detector.geometry.rotated import enclosing_boxes, from_centres, rotate_box_axes
from detector.model.template import Candidates
from detector.training.dataset import Role, Source
from detector.training.rotated.alignment import _follows_light, align_objects
from detector.training.rotated.heads import confirm_head
from detector.training.spec import TemplateSpec
from detector.training.validation import Validation


@pytest.mark.parametrize(("backwards", "period"), [(1, 360), (8, 180)])
def test_a_head_is_claimed_only_if_held_out_objects_bear_it_out(turned_model, backwards, period):
    template = turned_model.model.templates[0]
    truth = from_centres(np.array([(50.0 + 100 * k, 50, 60, 20, 18 * k) for k in range(20)]))
    sample = Sample(None, "", (2000, 100), enclosing_boxes(truth), ("key",) * 20, rotated=truth)
    boxes = rotate_box_axes(truth, 2 * (np.arange(20) < backwards))
    found = replace(Candidates.none(), boxes=boxes, decisions=np.ones(20))
    spec = TemplateSpec("key", template.generator, template.overlap)
    result = Validation(spec, None, {Source(sample, Role.SCENE, 0, 0): found})
    assert confirm_head(template, result).generator.orientations.period == period


def test_heads_that_keep_to_half_the_circle_are_put_down_to_the_light():
    assert _follows_light(np.linspace(-30, 150, 40))
    assert not _follows_light(np.linspace(-180, 180, 40))
    assert not _follows_light(np.linspace(-10, 10, 40))  # objects in one pose


def test_a_glint_is_not_taken_for_a_head(shared_data):
    """Black screws have a plain head. Aligned by their looks, medium ones point either way."""
    samples = read_annotations(shared_data / "screws/train").samples
    _, found = align_objects(samples, ["Black screw", "Medium screw"], 180)
    assert [each.period for each in found.values()] == [360, 180]
