"""Enough images to be worth processes. The program runs apart, as a test's threads forbid forks."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import pytest
from distributed import LocalCluster

from detector.runtime.threads import thread_count
from tests import scenes
from tests.cli.helpers import PROGRAM, contents, save

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or thread_count() < 2, reason="needs Linux and two cores"
)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(5)
    for index in range(40):
        pixels = scenes.scene(random, ("target", "flag"))[0]
        save(pixels if index < 30 else pixels[..., 1], f"in/{index:02}.png")
    Path("in/17.png").write_text("not an image")
    return "in"


def test_processes_give_the_rows_pictures_and_warnings_of_one_thread(box_model_file, folder):
    def ran(jobs):
        options = ["-q", "--format=csv", f"-j{jobs}", f"--draw={jobs}/a", f"--save-crops={jobs}/b"]
        ended = subprocess.run(
            [*PROGRAM, "detect", box_model_file, folder, *options], capture_output=True, text=True
        )
        return ended.returncode, ended.stdout, sorted(ended.stderr.splitlines()), contents(jobs)

    status, rows, messages, pictures = ran("2")
    assert status == 3 and rows.count("target") > 20 and len(pictures) > 80
    assert sum("The image is grey" in each for each in messages) == 10
    assert (status, rows, messages, pictures) == ran("1")


def test_a_cluster_still_gets_the_images(box_model_file, folder):
    options = {"n_workers": 1, "processes": False, "protocol": "tcp", "dashboard_address": None}
    with LocalCluster(host="127.0.0.1", **options) as cluster:
        command = [
            "detect",
            box_model_file,
            folder,
            "-j2",
            "--scheduler",
            cluster.scheduler_address,
        ]
        assert subprocess.run([*PROGRAM, *command], capture_output=True).returncode == 3
        assert cluster.workers[0].state.executed_count > 1


@contextmanager
def under_way(model, picture, folder):
    """A run that cannot end while its rows are unread, and its two worker processes."""
    first = save(picture, folder / "first.png")
    for index in range(3000):
        (folder / f"{index}.png").hardlink_to(first)
    command = [*PROGRAM, "detect", model, folder, "-q", "-j2", "--format=csv"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    hearing = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job is deaf
    with subprocess.Popen(command, **pipes, start_new_session=True, preexec_fn=hearing) as running:
        try:
            for _ in range(50):
                running.stdout.readline()
            workers = psutil.Process(running.pid).children()
            assert len(workers) == 2
            yield running, workers
        finally:
            with suppress(ProcessLookupError):
                os.killpg(running.pid, signal.SIGKILL)


@pytest.mark.parametrize(
    ("send", "number", "status"),
    [
        (os.killpg, signal.SIGINT, 130),
        (os.killpg, signal.SIGTERM, 143),
        (os.kill, signal.SIGTERM, 143),
        (os.kill, signal.SIGKILL, -9),
    ],
)
def test_no_worker_outlives_a_signal(box_model_file, picture, tmp_path, send, number, status):
    with under_way(box_model_file, picture, tmp_path) as (running, _):
        send(running.pid, number)
        # The workers hold its output open, so this waits for them too.
        said = running.communicate(timeout=60)[1]
        assert (said, running.returncode) == (b"Interrupted.\n" if status == 130 else b"", status)


def test_a_killed_worker_ends_the_run_with_a_reason(box_model_file, picture, tmp_path):
    with under_way(box_model_file, picture, tmp_path) as (running, workers):
        workers[0].kill()
        assert running.communicate(timeout=60)[1].startswith(b"Error: A worker process was killed")
        assert running.returncode == 1
