"""Fuzz the model loader, and run whatever it accepts. Needs atheris.

NUMBA_BOUNDSCHECK=1 NUMBA_CACHE_DIR=$(mktemp -d) python scripts/fuzz_model.py -max_total_time=60
"""

import json
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris
import numpy as np
from skimage import data

import detector
from detector.model import archive, file, migration
from detector.model.proposals import sliding
from detector.reporting.description import describe

RELEASED = Path(__file__).parents[1] / "tests/model/released/version-1.npz"
FOLDER = Path(tempfile.mkdtemp(prefix="fuzz-"))
PRESENT, MUTANT = FOLDER / "present.npz", FOLDER / "model.npz"
VALUES = (None, True, "", [], 0, -1, 1, 2, 3, 6, 16, 64, 0.5, 0.01, 1e-300, 1e9, 1e30, -1e30, 2**62)
WORDS = ("linear", "poly", "sigmoid", ["pixels"], ["colour"], ["hog", "hog"], ["pixels"] * 2)
PICTURE = data.astronaut()[40:200:3, 140:300:3]


def places(node: dict | list):
    """Each (container, key) in a decoded header."""
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


def write_mutant(choices: atheris.FuzzedDataProvider, path: Path) -> None:
    """Checksums would stop most raw changes, so the header and arrays are changed inside them."""
    with np.load(choices.PickValueInList([RELEASED, PRESENT])) as stored:
        arrays = dict(stored)
    header = json.loads(arrays.pop("header").tobytes())
    for _ in range(choices.ConsumeIntInRange(0, 3)):
        container, key = choices.PickValueInList(list(places(header)))
        container[key] = json.loads(json.dumps(choices.PickValueInList([*VALUES, *WORDS])))
    if choices.ConsumeIntInRange(0, 3) == 3:
        name = choices.PickValueInList(sorted(arrays))
        array = arrays[name]
        options = [array[1:], array[:0], array[None], array.T, -array, array * 1e20, array * 100]
        arrays[name] = choices.PickValueInList(options)
    np.savez(path, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)
    if choices.ConsumeIntInRange(0, 3) == 3:
        content = bytearray(path.read_bytes())
        content[-choices.ConsumeIntInRange(1, 1500)] = choices.ConsumeIntInRange(0, 255)
        path.write_bytes(content)


def run(content: bytes) -> None:
    write_mutant(atheris.FuzzedDataProvider(content), MUTANT)
    with suppress(detector.DetectorError):
        model = detector.load(MUTANT)
        describe(model.model)
        found = model.detect(PICTURE, 0, jobs=1)
        assert np.isfinite(found.boxes).all()
        assert ((found.scores >= 0) & (found.scores <= 1)).all()


if __name__ == "__main__":
    random = np.random.default_rng(0)
    crops = list(random.integers(0, 256, (16, 40, 40), np.uint8))
    detector.train(crops[:8], crops[8:], rounds=0).save(PRESENT)
    sliding.MAX_LEVEL_PIXELS = 10**6  # larger levels only slow the search
    loader = [
        each for each in vars(file).values() if getattr(each, "__module__", "") == file.__name__
    ]
    for function in (*loader, archive.Archive.__missing__, migration.from_version_1, write_mutant):
        atheris.instrument_func(function)
    atheris.Setup(sys.argv, run)
    atheris.Fuzz()
