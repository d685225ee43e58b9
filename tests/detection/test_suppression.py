from types import SimpleNamespace

import numpy as np
import pytest

from detector.detection.suppression import suppress
from detector.geometry.boxes import as_boxes
from detector.geometry.suppression import Overlap
from detector.model.template import Candidates
from tests.model.proposals.helpers import TALL


def suppressed(rows, threshold=0.5):
    """`rows` are (template, box, score), for templates of the labels a, a and b."""
    which, boxes, scores = map(np.array, zip(*rows, strict=True))
    boxes, vectors = as_boxes(boxes), np.empty((len(rows), 0))
    found = Candidates(boxes, boxes, scores, scores, scores, scores > 0, vectors)
    candidates = [found[which == index] for index in range(3)]
    templates = [SimpleNamespace(label=each, overlap=Overlap(), generator=TALL) for each in "aab"]
    return suppress(candidates, templates, threshold, 0.6, (100, 100))


def test_close_windows_pull_the_winner_by_their_strength():
    found = suppressed([(0, (10, 10, 30, 30), 0.9), (1, (13, 10, 33, 30), 0.4)])
    assert found.scores.tolist() == [0.9]
    assert found.boxes == pytest.approx(as_boxes((11, 10, 31, 30)))


def test_a_part_inside_an_object_is_dropped_and_does_not_move_it():
    found = suppressed([(0, (10, 10, 90, 90), 0.9), (0, (20, 20, 30, 30), 0.8)])
    assert found.boxes.tolist() == [[10, 10, 90, 90]]


def test_boxes_are_cut_to_the_image():
    assert suppressed([(0, (-5, 90, 20, 110), 0.9)]).boxes.tolist() == [[0, 90, 20, 100]]


def test_another_label_on_the_same_object_shows_only_on_the_full_curve():
    rows = [(0, (10, 10, 30, 30), 0.8), (2, (10, 11, 30, 31), 0.9), (0, (60, 60, 80, 80), 0.6)]
    assert suppressed(rows).labels.tolist() == ["b", "a"]
    assert suppressed(rows, 0).scores == pytest.approx([0.9, 0.6, 0.08])
