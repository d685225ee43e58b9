import json
from contextlib import nullcontext
from pathlib import Path

import pytest
from PIL import Image

from detector import DetectionRun, DetectorError, coco_results
from detector.pipeline import images
from tests.cli.helpers import contents, save


def test_results_are_those_of_detect(box_model, tray):
    save(tray, "in/a.png")
    Path("in/b.png").write_text("junk")
    run = DetectionRun(box_model, "in")
    good, bad = run
    assert good.found.records() == box_model.detect(tray).records()
    assert bad.found is None and bad.error.startswith("Cannot read in/b.png")
    assert (run.tally.examined, run.tally.failed, run.tally.is_complete) == (1, ["in/b.png"], False)


def test_every_file_is_examined_or_named(box_model, tray, caplog):
    for name in ("in/2", "in/3.jpg_20260101", "in/1.jpg"):
        save(tray, name, format="JPEG")
    save(tray, "in/4.gif", save_all=True, append_images=[Image.fromarray(tray[::-1])])
    Path("in/5.raw").write_bytes(b"sensor data")
    Path("in/1.txt").touch()
    run = DetectionRun(box_model, "in")
    assert [(Path(each.name).stem, each.frame) for each in run] == [
        *[("1", None), ("2", None), ("3", None), ("4", 0), ("4", 1)]
    ]
    assert (run.tally.examined, run.tally.left_out) == (4, ["in/5.raw"]) and "5.raw" in caplog.text


def test_a_users_images_in_an_output_folder_are_examined(box_model, tray):
    save(tray, "in/a.png")
    save(tray, "in/marked/own.png")
    for _ in range(2):
        run = DetectionRun(box_model, "in", draw="in/marked")
        assert [each.name for each in run] == ["in/a.png", "in/marked/own.png"]
    assert len(run.tally.left_out) == 2


@pytest.mark.parametrize("is_missing", [False, True])
def test_a_coco_file_stands_for_the_images_of_all_its_splits(box_model, tray, is_missing):
    names = ["train/a.png", "test/b.png", "other/c.png", "d.png"]
    for name in names:
        save(tray, name)
    if is_missing:
        Path(names[1]).unlink()
    listed = [{"id": number, "file_name": name} for number, name in enumerate(names)]
    Path("all.json").write_text(json.dumps({"images": listed, "annotations": []}))
    run = DetectionRun(box_model, "all.json")
    assert sorted(each.name for each in run) == sorted(names)
    assert run.tally.failed == [names[1]] * is_missing
    ids = {each["image_id"] for each in coco_results(DetectionRun(box_model, "all.json"))}
    assert ids == {0, 1, 2, 3} - ({1} if is_missing else set())


def test_an_interrupted_run_saves_no_annotations_and_can_be_repeated(box_model, tray):
    paths = [save(tray, f"in/{number}.png") for number in range(3)]
    outputs = {"save_yolo": "out/yolo", "save_voc": "out/voc"}
    with DetectionRun(box_model, paths, **outputs) as run:
        next(run), next(run)
    assert contents("out") == {} and not run.tally.is_complete
    list(run := DetectionRun(box_model, paths, **outputs))
    assert len(contents("out")) == 8 and run.tally.is_complete


@pytest.mark.parametrize("options", [{}, {"processes": True}])
def test_the_caller_is_forked_only_on_request(box_model, tray, monkeypatch, options):
    forks = []
    monkeypatch.setattr(images, "can_fork", lambda: True)
    monkeypatch.setattr(images, "thread_count", lambda: 2)
    monkeypatch.setattr(
        images, "in_processes", lambda work: forks.append(work) or nullcontext(work)
    )
    paths = [save(tray, f"{number}.png") for number in range(32)]
    assert len(list(DetectionRun(box_model, paths, **options))) == 32
    assert bool(forks) == bool(options)


@pytest.mark.parametrize("inputs", [[], None, 5, [b"a.png"]])
def test_inputs_that_are_no_paths_are_refused(box_model, inputs):
    with pytest.raises(DetectorError, match="list of paths"):
        DetectionRun(box_model, inputs)
