"""Training, cross-validation and prediction as svm-train and svm-predict do them."""

from dataclasses import replace

import numpy as np

from detector.errors import SettingsError
from detector.runtime.progress import track
from detector.svm.folds import assign_folds
from detector.svm.libsvm.text import widened
from detector.svm.machine import Machine
from detector.svm.points import Matrix
from detector.svm.svc import SVC


def train(settings: SVC, rows: Matrix, labels: np.ndarray) -> tuple[Machine, SVC]:
    """Return a machine with its classes in LIBSVM's order, and the classifier that found it.

    That order is as they first appear, but +1 before −1. It fixes the sign of decision values,
    the columns of probabilities, and who wins a tied vote.
    """
    order = list(dict.fromkeys(labels.tolist()))
    if order == [-1, 1]:
        order.reverse()
    code_of = {label: code for code, label in enumerate(order)}
    given = settings.class_weight if isinstance(settings.class_weight, dict) else {}
    weights = {code_of[label]: weight for label, weight in given.items() if label in code_of}
    svc = replace(settings, class_weight=weights).fit(rows, [code_of[label] for label in labels])
    return replace(svc.machine_, labels=np.array(order)), svc


def cross_validate(settings: SVC, rows: Matrix, labels: np.ndarray, folds: int) -> float:
    """Return the share of rows that machines trained on the other folds predict correctly."""
    if folds < 2:
        raise SettingsError(f"Cross-validation needs 2 folds or more, not {folds}.")
    folds, correct = min(folds, len(labels)), 0
    fold_of = assign_folds(labels, np.arange(len(labels)), folds, seed=0)
    for fold in track(range(folds), "Cross-validating", folds):
        held = fold_of == fold
        if np.ptp(labels[~held]) == 0:
            predicted = labels[~held][0]
        else:
            machine, _ = train(settings, rows[~held], labels[~held])
            predicted, _ = predict(machine, rows[held], settings.probability, settings.n_jobs)
        correct += np.sum(predicted == labels[held])
    return correct / len(labels)


def predict(
    machine: Machine, rows: Matrix, by_probability: bool, jobs: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's label, by votes or by probability, and any probabilities used."""
    width = max(rows.shape[1], machine.vectors.shape[1])
    machine, rows = replace(machine, vectors=widened(machine.vectors, width)), widened(rows, width)
    if not by_probability:
        return machine.predict(rows, jobs), np.empty((rows.shape[0], 0))
    probabilities = machine.probabilities(rows, jobs)
    return machine.labels[probabilities.argmax(axis=1)], probabilities
