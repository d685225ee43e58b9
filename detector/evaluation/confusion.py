"""The confusion matrix: which label each object was reported as."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from detector.datasets.sample import Sample
from detector.evaluation.outcomes import Outcomes

MOST_LABELS = 20  # of a matrix that is shown


class ConfusedObject(NamedTuple):
    """An object on which detections of other labels lie. Labels are indices."""

    label: int
    score: float  # of its own detection, or NEVER_FOUND
    others: list[tuple[int, float]]  # each other label with its best score, best first


def find_confused(matched: Outcomes, sample: Sample, labels: Sequence[str]) -> list[ConfusedObject]:
    others: dict[int, dict[int, float]] = defaultdict(dict)
    wrong, scores = matched[matched.confused >= 0], matched.object_scores(sample)
    for row, label, score in zip(wrong.confused, wrong.labels, wrong.scores, strict=True):
        others[row].setdefault(int(label), float(score))
    return [
        ConfusedObject(labels.index(sample.labels[row]), float(scores[row]), list(each.items()))
        for row, each in others.items()
        if sample.labels[row] in labels
    ]


def confusion_matrix(
    confused: Iterable[ConfusedObject],
    thresholds: Sequence[float],
    counts: Sequence[tuple[int, int, int]],
) -> np.ndarray:
    """Return a row for each true label and a column for each reported one, and one more of each.

    The last row holds the other false positives, and the last column the other misses. `counts`
    has each label's detected objects, misses and false positives.
    """
    detected, missed, false_positives = np.reshape(counts, (-1, 3)).T
    matrix = np.zeros((len(counts) + 1, len(counts) + 1), int)
    for label, score, others in confused:
        reported = [other for other, best in others if best >= thresholds[other]]
        if reported and score < thresholds[label]:
            matrix[label, reported[0]] += 1
    matrix[:-1, -1] = missed - matrix[:-1].sum(axis=1)
    matrix[-1, :-1] = false_positives - matrix[:, :-1].sum(axis=0)
    matrix[np.diag_indices(len(counts))] = detected
    return matrix


def choose_shown_labels(matrix: Sequence[Sequence[int]]) -> list[int]:
    """Return the indices of the labels to show: all, or of very many those most confused."""
    among = np.array(matrix)[:-1, :-1]
    confusions = among.sum(axis=0) + among.sum(axis=1) - 2 * among.diagonal()
    return sorted(np.argsort(-confusions, kind="stable")[:MOST_LABELS].tolist())
