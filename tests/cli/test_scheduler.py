import shutil
from pathlib import Path

import pytest

from tests.cli.helpers import contents
from tests.streaming import belt, save_video


@pytest.fixture(scope="module")
def address():
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 1, "threads_per_worker": 2, "dashboard_address": None}
    with distributed.LocalCluster(host="127.0.0.1", **options) as cluster:
        yield cluster.scheduler_address


def test_a_cluster_detects_and_evaluates_as_one_process_does(
    address, run, box_model_file, box_files
):
    shutil.copytree(box_files[1].parent, "set")  # a relative path, which the worker cannot follow
    printed = {}
    for place, options in (("here", ()), ("there", ("--scheduler", address))):
        found = run("detect", box_model_file, "set", "--draw", place, *options)
        outputs = ("--json", "--report", f"{place}/report.html")
        figures = run("evaluate", box_model_file, "--boxes", "set", *outputs, *options)
        printed[place] = found.out, figures.out
    assert printed["here"] == printed["there"]
    assert contents("here") == contents("there") and len(contents("here")) == 9


def test_a_cluster_tracks_as_one_process_does(address, run, box_model_file):
    save_video("a.mp4", belt(range(20, 160, 20)))
    detect = "detect", box_model_file, "a.mp4", "--track", "--region=0,0,240,58", "--format=json"
    assert run(*detect, "--scheduler", address, "--draw=marked").json == run(*detect).json != []


@pytest.mark.parametrize("inputs", ["--boxes set/boxes.json", "--pos set/pos --neg set/neg"])
def test_a_cluster_trains_the_same_model_from_relative_paths(
    address, run, box_files, crop_folders, inputs
):
    shutil.copytree(box_files[1].parent if "boxes" in inputs else crop_folders / "train", "set")
    for name, options in (("here.npz", ()), ("there.npz", ("--scheduler", address))):
        run("train", *inputs.split(), "--effort", "quick", "-o", name, *options)
    assert Path("here.npz").read_bytes() == Path("there.npz").read_bytes()


@pytest.mark.parametrize("kind", ["rotation", "deep"])
def test_turning_and_deep_models_are_the_same_on_a_cluster(
    address, run, turned_files, tiny_backbone, kind
):
    deep = "--features", "deep", "--backbone", tiny_backbone
    inputs = "--boxes", turned_files[1], *(deep if kind == "deep" else ("--rotation", "any"))
    for name, options in (("here.npz", ()), ("there.npz", ("--scheduler", address))):
        run("train", *inputs, "--label", "key", "--effort", "quick", "-o", name, *options)
    assert Path("here.npz").read_bytes() == Path("there.npz").read_bytes()
