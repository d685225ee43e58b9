import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import pytest
import scipy.linalg  # noqa: F401  so that its BLAS is among those counted
from threadpoolctl import threadpool_info, threadpool_limits

from detector.runtime.libraries import (
    limit_blas_threads,
    single_threaded_blas,
    single_threaded_opencv,
)


def blas_counts():
    """Of NumPy and SciPy. OpenCV carries a BLAS too, which nothing here uses."""
    found = [info for info in threadpool_info() if info["user_api"] == "blas"]
    return {info["num_threads"] for info in found if "opencv" not in info["filepath"]}


def test_opencv_is_restored_only_when_the_last_has_left():
    before = cv2.getNumThreads()
    with single_threaded_opencv:
        assert single_threaded_opencv(cv2.getNumThreads)() == 1
        assert cv2.getNumThreads() == 1
    assert cv2.getNumThreads() == before


def test_any_thread_can_limit_blas_after_another_has():
    if not (before := blas_counts()):
        pytest.skip("this BLAS does not show its threads")
    limited = single_threaded_blas(blas_counts)
    with ThreadPoolExecutor(1) as other:
        assert [limited(), other.submit(limited).result(), limited()] == [{1}] * 3
    assert blas_counts() == before


def test_the_outer_blas_limit_stands_and_is_lifted_after_a_failure():
    if not blas_counts():
        pytest.skip("this BLAS does not show its threads")
    with threadpool_limits(2, user_api="blas"):
        with pytest.raises(KeyError), single_threaded_blas:
            assert limit_blas_threads(2)(blas_counts)() == {1}
            assert blas_counts() == {1}
            raise KeyError
        assert blas_counts() == {2}


def test_deciding_on_bytes_never_looks_for_blas():
    program = """
import sys
import numpy as np
from detector.svm import Expansion, Kernel
print("scipy.linalg" in sys.modules)
rows = np.ones((1, 64), np.uint8)
print(*Expansion(Kernel("gaussian"), rows, np.ones(1), 0.0).decide(rows))
print("threadpoolctl" in sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout.split() == ["False", "1.0", "False"], done.stderr


FORKING = """
import os, signal, threading, cv2, numpy
from numba.core.compiler_lock import global_compiler_lock
from detector.networks.sessions import _opening
from detector.runtime import libraries
from detector.runtime.products import dot_products

cv2.setNumThreads(3)
inside, forking, forked = (threading.Event() for _ in range(3))
os.register_at_fork(before=forking.set)

def work():
    with libraries.single_threaded_opencv:
        with {lock}:
            inside.set()
            forking.wait()
        forked.wait()

threading.Thread(target=work).start()
inside.wait()
if not os.fork():
    signal.alarm(200)
    with libraries.single_threaded_opencv, _opening:
        dot_products(*numpy.ones((2, 1, 64), "uint8"))
    os._exit(cv2.getNumThreads())
forked.set()
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""


@pytest.mark.parametrize(
    "lock", ["libraries.single_threaded_opencv._holders.lock", "global_compiler_lock", "_opening"]
)
def test_a_child_works_though_another_thread_was_busy_at_the_fork(lock):
    program = FORKING.format(lock=lock)
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "3"
