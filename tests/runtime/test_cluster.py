"""Against a real cluster: a scheduler and two worker processes, on loopback."""

import os
import socket
from functools import partial

import pytest
from distributed import LocalCluster

import detector
from detector.errors import SettingsError
from detector.runtime import cluster as module
from detector.runtime.cluster import cluster, map_on_cluster
from detector.runtime.progress import use_display

LOCAL = {"host": "127.0.0.1", "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}


@pytest.fixture(scope="module")
def workers():
    with LocalCluster(n_workers=2, silence_logs=50, **LOCAL) as local:
        yield local


def test_tasks_run_elsewhere_and_come_back_in_order(workers):
    with cluster(workers.scheduler_address):
        results = list(map_on_cluster(lambda item: (item, os.getpid()), range(100), None))
    assert [item for item, _ in results] == list(range(100))
    assert os.getpid() not in {process for _, process in results}


def test_a_failure_on_a_worker_keeps_its_type_and_message(workers):
    with cluster(workers.scheduler_address), pytest.raises(detector.DetectorError, match="gone"):
        list(map_on_cluster(detector.load, ["gone.npz"], None))


def die_once(marker, item):
    if item == 5 and not marker.exists():
        marker.touch()
        os._exit(1)
    return item * item


def test_a_worker_that_dies_in_a_task_loses_nothing(workers, tmp_path):
    with cluster(workers.scheduler_address):
        results = list(map_on_cluster(partial(die_once, tmp_path / "died"), range(40), None))
    assert (tmp_path / "died").exists()
    assert results == [item * item for item in range(40)]


def test_training_gives_the_same_file_though_a_worker_is_killed(
    workers, box_files, box_model, tmp_path
):
    killed = []

    def kill_during_mining(items, description, total):
        if "round 2" in description:
            killed.append(next(iter(workers.workers.values())).pid)
            os.kill(killed[0], 9)
        return items

    with cluster(workers.scheduler_address), use_display(kill_during_mining):
        detector.train(boxes=box_files[0]).save(tmp_path / "cluster.npz")
    box_model.save(tmp_path / "here.npz")
    assert killed
    assert (tmp_path / "cluster.npz").read_bytes() == (tmp_path / "here.npz").read_bytes()


def test_tuning_gives_the_same_settings(workers, crop_folders):
    def tuned():
        folders = crop_folders / "train/pos", crop_folders / "train/neg"
        return detector.train(*folders, tune=True, rounds=0).model.templates[0].classifier

    with cluster(workers.scheduler_address):
        there = tuned()
    here = tuned()
    assert (there.kernel, there.bias) == (here.kernel, here.bias)


def test_evaluation_gives_the_same_figures(workers, box_files, box_model):
    with cluster(workers.scheduler_address):
        there = detector.evaluate(box_model, boxes=box_files[1])
    assert there == detector.evaluate(box_model, boxes=box_files[1])


def test_an_unreachable_scheduler_is_named(monkeypatch):
    monkeypatch.setattr(module, "CONNECT_SECONDS", 0.5)
    with socket.socket() as closed:  # ours, and not listening
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(SettingsError, match=f"answers at {address}"), cluster(address):
            pass


def test_a_scheduler_without_workers_is_named(monkeypatch):
    monkeypatch.setattr(module, "CONNECT_SECONDS", 1)
    with LocalCluster(n_workers=0, **LOCAL) as empty:
        entering = cluster(empty.scheduler_address)
        with pytest.raises(SettingsError, match="has no workers"), entering:
            pass
