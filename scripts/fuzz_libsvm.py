"""Fuzz a LIBSVM reader with atheris (pip install atheris). Any error but a DetectorError is a bug.

python scripts/fuzz_libsvm.py model -max_total_time=20

What is read is also used: data is trained on and scaled, and models and ranges are applied.
Further arguments go to libFuzzer, which saves a failing input as crash-* in the working folder.
Give that file as an argument to run it again.
"""

import argparse
import sys
import tempfile
import warnings
from contextlib import suppress
from pathlib import Path

import atheris
import numpy as np
from scipy.sparse import csr_array

from detector.errors import DetectorError
from detector.svm import SVC, ConvergenceWarning

# The solver is imported above, since numba cannot compile instrumented functions.
with atheris.instrument_imports(include=["detector"]):
    from detector.svm.libsvm import tools
    from detector.svm.libsvm.data import read_data
    from detector.svm.libsvm.model import read_model, write_model
    from detector.svm.libsvm.scaling import Ranges

DATA = b"+1 1:0.5 3:-2e-1\r\n-1 2:1 # note\n-1\n1 1:1e30 900:4e100\n"
MODEL = b"""svm_type c_svc\nkernel_type %b\ndegree 2\ngamma 0.5\ncoef0 1\nnr_class 3\ntotal_sv 3
rho 0.1 -2e100 0\nlabel 1 -1 7\nprobA -1 -2 -3e100\nprobB 0 0 1\nnr_sv 1 1 1\nSV
1 1 1:0.5 2:1\n-1 1e100 3:1e100\n-1 -1 \n"""
RANGES = b"x\n-1 1\n1 0 2.5\n3 -1e300 4\n"
ROWS = csr_array([[0, 1.0, 0, -3], [0, 0, 0, 0], [2, 0, 1e3, 1]])


def try_data(path: Path) -> None:
    rows, labels = read_data(path, whole_labels=True)
    rows.check_format(full_check=True)
    assert np.isfinite(rows.data).all() and rows.shape[0] == len(labels)
    list(Ranges.of(rows, -1, 1).scaled_lines(rows, labels))
    if len(labels) <= 10:  # more only slow the search
        machine, _ = tools.train(SVC(gamma=1.0, max_iter=100, n_jobs=1), rows, labels)
        assert np.isfinite(machine.decide(rows, 1)).all()


def try_model(path: Path) -> None:
    machine = read_model(path)
    labels, shares = tools.predict(machine, ROWS, machine.sigmoids is not None, 1)
    assert set(labels) <= set(machine.labels) and np.isfinite(shares).all()
    write_model(machine, path)
    assert np.array_equal(read_model(path).coefficients, machine.coefficients)


def try_ranges(path: Path) -> None:
    text = "".join(Ranges.read(path).scaled_lines(ROWS, np.ones(3)))
    path.write_text(text)
    assert read_data(path)[0].shape[0] == 3


READERS = {
    "data": (try_data, [DATA]),
    "model": (try_model, [MODEL % name for name in (b"linear", b"polynomial", b"rbf", b"sigmoid")]),
    "ranges": (try_ranges, [RANGES]),
}


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("reader", choices=READERS)
    arguments, for_libfuzzer = parser.parse_known_args()
    warnings.simplefilter("error", RuntimeWarning)
    warnings.simplefilter("ignore", ConvergenceWarning)

    scratch = Path(tempfile.mkdtemp(prefix="fuzz-"))  # libFuzzer exits without unwinding
    path, corpus = scratch / "input", scratch / "corpus"
    corpus.mkdir()
    attempt, examples = READERS[arguments.reader]

    def run(content: bytes) -> None:
        path.write_bytes(content)
        with suppress(DetectorError):
            attempt(path)

    for index, example in enumerate(examples):
        (corpus / str(index)).write_bytes(example)
        path.write_bytes(example)
        attempt(path)  # an example that is refused would test little

    has_inputs = any(not argument.startswith("-") for argument in for_libfuzzer)
    atheris.Setup([sys.argv[0], *for_libfuzzer, *([] if has_inputs else [str(corpus)])], run)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
