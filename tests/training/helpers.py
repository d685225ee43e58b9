import numpy as np

from detector.config import Settings
from detector.datasets.sample import Sample
from detector.geometry.boxes import around
from detector.training.dataset import Role, Source, TrainingSet
from detector.training.inputs import read_box_set
from detector.training.sliding.recipe import plan_templates
from detector.training.sliding.spec import box_specs


def planned(boxes, labels=(), **settings):
    """The training set of these annotations, with its specs."""
    settings = Settings(**settings)
    return plan_templates(read_box_set(boxes, None, None, None, labels, settings, False), settings)


def boxes_of_sizes(extents):
    """A training set without pixels, of one box in each image."""
    boxes = around(np.full((len(extents), 2), 2000.0), np.array(extents, float))
    samples = [Sample(None, f"{n}.png", (4000, 4000), b[None], ("a",)) for n, b in enumerate(boxes)]
    return TrainingSet(["a"], [Source(each, Role.SCENE, n, 0) for n, each in enumerate(samples)])


def specs_for(extents, **settings):
    return box_specs("a", boxes_of_sizes(extents), Settings(**settings))
