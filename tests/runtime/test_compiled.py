import os
import subprocess
import sys

import pytest

from detector.runtime.compiled import compiled

PROGRAM = """
import logging, numpy
logging.basicConfig(level="INFO")
from detector.runtime.products import dot_products
dot_products(*numpy.ones((2, 1, 64), "uint8"))
"""


def test_only_the_first_run_compiles_and_it_says_so(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    first, second = (
        subprocess.run([sys.executable, "-c", PROGRAM], env=environment, capture_output=True)
        for _ in range(2)
    )
    assert first.stderr.count(b"Compiling") == 1
    assert (second.returncode, second.stderr) == (0, b"")


def test_code_that_cannot_be_kept_still_runs(caplog):
    homeless = eval("lambda x: x / 4")  # it has no file, and so no folder
    assert compiled(homeless)(2) == pytest.approx(0.5)
    assert "NUMBA_CACHE_DIR" in caplog.text
