import tracemalloc

import numpy as np

from detector.datasets.detections import Detections
from detector.datasets.sample import Sample
from detector.evaluation.outcomes import match_detections


def test_a_crowded_image_takes_memory_in_step_with_its_objects():
    corners = np.mgrid[:150, :150].reshape(2, -1).T * 20.0
    boxes, labels = np.hstack([corners, corners + 24]), np.full(len(corners), "cell")
    sample = Sample(np.zeros((1, 1)), "a", (3000, 3000), boxes, tuple(labels))
    found = Detections(boxes + 1, np.ones(len(boxes)), labels)
    match_detections(found[:1], sample, ["cell"], 0.5)  # so that compiling is not counted
    tracemalloc.start()
    judged = match_detections(found, sample, ["cell"], 0.5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.array_equal(judged.claims, np.arange(len(boxes)))
    assert peak < 3000 * len(boxes)  # a table of all pairs would take 180,000 for each
