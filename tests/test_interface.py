"""The Python names that the manual of 1.1.0 shows. Programs that follow it must keep working."""

from inspect import Parameter, signature
from pkgutil import resolve_name

import pytest

NAMES = {
    "detector": "Cancelled DetectorError Detections Settings",
    "detector:Detector": "labels thresholds threshold",
    "detector:Detections": "counts records draw angles",
    "detector:LineCounter": "finish",
    "detector:Settings": (
        "features backbone classifier mirror fit_boxes margin partial pixel_range threshold seed "
        "object_cells cell min_size max_size levels_per_octave rotation cost gamma degree tune "
        "effort rounds max_positives max_negatives cache_mb"
    ),
    "detector.errors": "DetectorError",
    "detector.svm": "ConvergenceWarning NotSeparableError",
    "detector.svm:SVC": "decision_function predict predict_proba score",
}

# Parameters in order. Those after a star are given by name.
CALLS = {
    "detector:train": (
        "positives negatives * boxes images split labels config strict jobs start_from progress "
        "cancel"
    ),
    "detector:load": "path",
    "detector:evaluate": (
        "model * positives negatives boxes margin images split labels threshold min_size max_size "
        "iou exhaustive strict jobs against progress cancel plot report"
    ),
    "detector:choose_threshold": (
        "model * recall precision false_alarms_per_image false_alarm_rate value count_error"
    ),
    "detector:choose_thresholds": "model",
    "detector:read_frames": "source stop",
    "detector:watch_folder": "folder stop",
    "detector:Detector.detect": "self image threshold min_size max_size jobs * exhaustive region",
    "detector:Detector.detect_batch": "self images threshold min_size max_size jobs * region",
    "detector:Detector.with_threshold": "self threshold",
    "detector:Detector.save": "self path",
    "detector:Detections": "* boxes scores labels turned_boxes track_ids",
    "detector:Tracker": "patience",
    "detector:Tracker.update": "self found frame",
    "detector:LineCounter": "line patience",
    "detector:LineCounter.update": "self tracked",
    "detector.svm:SVC": (
        "* C kernel gamma degree coef0 class_weight tol cache_size shrinking max_iter probability "
        "decision_function_shape random_state n_jobs"
    ),
    "detector.svm:SVC.fit": "self X y sample_weight initial_alpha",
    "detector.svm:Fisher": "* ridge n_jobs",
    "detector.svm:Fisher.fit": "self X y sample_weight",
    "detector.svm:Perceptron": "* max_iter random_state n_jobs",
    "detector.svm:LogisticRegression": "* C solver tol max_iter n_jobs",
    "detector.svm:LinearProgram": "* soft n_jobs",
    "detector.svm:Kernel": "name gamma degree coef0",
    "detector.svm:Expansion": "kernel vectors coefficients bias",
    "detector.svm:Expansion.decide": "self rows",
    "detector.svm.tuning:search": "X y groups kernel * costs gammas sample_weight folds seed jobs",
}


@pytest.mark.parametrize("owner", NAMES)
def test_names(owner):
    assert [name for name in NAMES[owner].split() if not hasattr(resolve_name(owner), name)] == []


@pytest.mark.parametrize("function", CALLS)
def test_parameters(function):
    positional, _, named = (each.split() for each in CALLS[function].partition("*"))
    parameters = signature(resolve_name(function)).parameters
    in_order = [n for n, each in parameters.items() if each.kind is Parameter.POSITIONAL_OR_KEYWORD]
    assert in_order[: len(positional)] == positional and set(named) <= set(parameters)
