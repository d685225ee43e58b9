import logging
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time

import cv2
import numpy as np
import pytest

from detector.errors import DetectorError, ImageError
from detector.runtime import threads
from detector.runtime.libraries import single_threaded_opencv
from detector.runtime.processes import can_fork, in_processes
from detector.runtime.threads import map_in_order, thread_count

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")


@pytest.fixture(autouse=True)
def three_cores(monkeypatch):
    monkeypatch.setattr(threads, "_cores", lambda: 3)


def test_each_core_gets_a_process_which_ends_with_the_block():
    all_at_once = multiprocessing.Barrier(3, timeout=60)

    def describe(item):
        all_at_once.wait()
        return item, os.getpid(), thread_count()

    with in_processes(describe) as apart:
        items, processes, limits = zip(*map_in_order(apart, range(51)), strict=True)
    assert items == tuple(range(51)) and set(limits) == {1}
    assert len(set(processes) - {os.getpid()}) == 3
    for process in set(processes):
        with pytest.raises(ProcessLookupError):
            os.kill(process, 0)


def test_a_failure_keeps_its_type_and_place_and_the_processes_go_on():
    def refuse_odd(item):
        if item % 2:
            raise ImageError(f"{item} is odd")
        return item

    with in_processes(refuse_odd) as apart:
        for item in range(0, 12, 2):
            with pytest.raises(ImageError, match=f"{item + 1} is odd") as failure:
                apart(item + 1)
            assert "in refuse_odd" in str(failure.value.__cause__)
            assert apart(item) == item


def test_a_killed_process_is_an_error_and_no_wait():
    killing = in_processes(lambda item: os.kill(os.getpid(), signal.SIGKILL) if item == 5 else item)
    with pytest.raises(DetectorError, match="killed"), killing as apart:
        list(map_in_order(apart, range(50)))


def test_calls_under_way_finish_when_the_block_is_left(tmp_path):
    def slow(name):
        (tmp_path / "begun").touch()
        time.sleep(0.2)
        (tmp_path / name).touch()

    with in_processes(slow) as apart:
        caller = threading.Thread(target=apart, args=["done"])
        caller.start()
        while not (tmp_path / "begun").exists():
            time.sleep(0.005)
    assert (tmp_path / "done").exists()
    caller.join()


def test_a_warning_is_logged_here_and_once(caplog):
    with in_processes(logging.getLogger("detector.part").warning) as apart:
        for message in ["100% grey"] * 4 + ["another"]:
            apart(message)
    assert [(each.levelname, each.getMessage()) for each in caplog.records] == [
        ("WARNING", "100% grey"),
        ("WARNING", "another"),
    ]


def test_opencv_works_in_a_copy_though_its_threads_ran_here():
    def enlarged(side):
        with single_threaded_opencv:
            return cv2.resize(np.ones((900, 900), np.uint8), (side, side)).sum()

    cv2.resize(np.ones((900, 900), np.uint8), (2000, 2000))
    with in_processes(enlarged) as apart:
        assert list(map_in_order(apart, [1000] * 6)) == [1000**2] * 6


def test_there_is_no_fork_beside_another_thread():
    assert list(map_in_order(lambda _: can_fork(), range(2))) == [False, False]


PROGRAM = """
import signal, sys, time
from detector.runtime import processes, threads
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits SIG_IGN
threads._cores = lambda: 3
def wait(_):
    print(flush=True)
    for _ in range(2000):  # a signal that comes just before a sleep does not end it
        time.sleep(0.05)
try:
    with processes.in_processes(wait) as apart:
        list(threads.map_in_order(apart, [0]))  # so two workers are idle
except KeyboardInterrupt:
    sys.exit(130)
"""


@pytest.mark.parametrize(
    ("send", "number", "status"), [(os.killpg, signal.SIGINT, 130), (os.kill, signal.SIGKILL, -9)]
)
def test_workers_end_quietly_with_their_parent(send, number, status):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", PROGRAM], start_new_session=True, **pipes) as run:
        run.stdout.readline()
        send(run.pid, number)
        assert run.communicate(timeout=60) == (b"", b"")  # the workers hold these pipes too
    assert run.returncode == status


STUCK = """
import multiprocessing, threading
from contextlib import suppress
from detector.runtime import processes

processes._SECONDS_TO_END, began = 0.1, multiprocessing.get_context("fork").Event()

def stick(_):
    began.set()
    threading.Event().wait()

def ask():
    with suppress(RuntimeError):
        call(0)

with suppress(KeyboardInterrupt), processes.in_processes(stick) as call:
    threading.Thread(target=ask).start()
    began.wait()
    raise KeyboardInterrupt
print(multiprocessing.active_children())
"""


def test_a_stuck_worker_does_not_hold_up_an_interrupt():
    assert subprocess.check_output([sys.executable, "-c", STUCK], text=True, timeout=60) == "[]\n"
