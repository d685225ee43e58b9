"""The public interface as plain data. At a release, `python -m tests.interface` records it."""

import inspect
import json
import sys
from functools import reduce
from importlib import import_module

import msgspec
import typer.main

import detector
from detector.cli.app import app

CALLABLES = {
    "detector": [
        *("train", "load", "evaluate", "choose_threshold", "Detections"),
        *("Detector.detect", "Detector.save", "Detector.with_threshold"),
    ],
    "detector.svm": [
        *("SVC", "SVC.fit", "SVC.predict", "SVC.decision_function", "SVC.score"),
        *("Fisher", "Perceptron", "LogisticRegression", "LinearProgram", "Fisher.fit"),
        *("Kernel", "Expansion", "Expansion.decide"),
    ],
    "detector.svm.tuning": ["search"],
}


def signatures():
    """For each callable: the name, the kind and the default of each parameter."""
    return {
        f"{module}.{name}": [
            [each.name, each.kind.name, repr(each.default)]
            for each in inspect.signature(_member(module, name)).parameters.values()
        ]
        for module, names in CALLABLES.items()
        for name in names
    }


def _member(module, name):
    return reduce(getattr, name.split("."), import_module(module))


def names():
    return {
        "detector": detector.__all__,
        "detector.svm": import_module("detector.svm").__all__,
        "Detector": [name for name in vars(detector.Detector) if not name.startswith("_")],
        "Settings": [field.name for field in msgspec.structs.fields(detector.Settings)],
    }


def commands(command=None, path="detector"):
    """For each command: its flags and arguments, and whether each is required."""
    command = command or typer.main.get_command(app)
    found = {
        path: {
            flag: each.required
            for each in command.params
            for flag in (*each.opts, *each.secondary_opts)
        }
    }
    for name, inner in getattr(command, "commands", {}).items():
        found |= commands(inner, f"{path} {name}")
    return found


if __name__ == "__main__":
    content = {"signatures": signatures(), "names": names(), "commands": commands()}
    parts = (
        f' "{part}": {{\n' + ",\n".join(f'  "{k}": {json.dumps(v)}' for k, v in rows.items())
        for part, rows in content.items()
    )
    sys.stdout.write("{\n" + "\n },\n".join(parts) + "\n }\n}\n")
