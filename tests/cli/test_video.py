import csv
import io
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from detector.io.video.files import open_video
from tests import scenes
from tests.cli.helpers import contents, corners, save
from tests.files import cut_off

FRAMES = 12


@pytest.fixture
def clip(tmp_path):
    """A target that moves right, in Motion JPEG, which stays readable when it is cut off."""
    path, background = tmp_path / "clip.avi", scenes.clutter(np.random.default_rng(0))
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 5, (160, 120))
    for number in range(FRAMES):
        frame = background.copy()
        scenes.paint(frame, "target", (10 + 8 * number, 40, 52 + 8 * number, 82))
        writer.write(cv2.cvtColor(frame, cv2.COLOR_RGB2BGR))
    writer.release()
    return path


def test_frames_are_numbered_and_marked(run, box_model_file, clip):
    detect = ("detect", box_model_file, clip, "--format", "json")
    records = run(*detect, "--draw", "marked", "--save-crops", "crops").json
    assert [each["frame"] for each in records] == list(range(FRAMES))
    for each in records:
        assert each["x1"] == pytest.approx(10 + 8 * each["frame"], abs=7)
    assert run(*detect, "--jobs", 1).json == records
    assert len(list(Path("crops/target").iterdir())) == FRAMES

    marked = open_video("marked/clip.mp4")
    assert marked.frame_rate == 5
    for before, after, each in zip(open_video(clip), marked, records, strict=True):
        x1, _, x2, y2 = map(round, corners(each))
        change = np.abs(after.pixels.astype(int) - before.pixels).mean(axis=2)
        assert change[y2 - 1, x1:x2].mean() > 3 * np.median(change)


def test_an_image_beside_a_video_has_no_frame_number(run, box_model_file, clip, picture):
    table = run("detect", box_model_file, save(picture, "a.png"), clip, "--format", "csv").out
    first, *_, last = csv.DictReader(io.StringIO(table))
    assert (first["image"], first["frame"], last["frame"]) == ("a.png", "", str(FRAMES - 1))


def test_a_cut_off_video_gives_its_frames_and_is_named(run, box_model_file, clip):
    options = ("--format", "json", "--draw", "marked")
    outcome = run("detect", box_model_file, cut_off(clip), *options, status=3)
    assert 0 < len(outcome.json) < FRAMES and "clip.avi" in outcome.err
    assert 0 < open_video("marked/clip.mp4").frame_count < FRAMES


@pytest.mark.parametrize("option", ["--format=coco", "--save-yolo=marks", "--save-voc=marks"])
def test_formats_for_still_images_refuse_video(run, box_model_file, clip, option):
    assert "clip.avi is a video" in run("detect", box_model_file, clip, option, status=1).err


def test_tracking_adds_the_time_and_an_identity(run, box_model_file, clip, picture):
    detect = ("detect", box_model_file, clip, save(picture, "a.png"), "--track", "--format")
    *moving, _, still = run(*detect, "json").json
    assert list(still)[-3:] == ["frame", "time", "track"] and still["track"] is None
    expected = [(number / 5, 1) for number in range(FRAMES)]
    assert [(each["time"], each["track"]) for each in moving] == expected
    assert run(*detect, "csv").out.startswith("image,label,score,x1,y1,x2,y2,frame,time,track\n")
    assert "no input is one" in run("detect", box_model_file, "a.png", "--track", status=1).err


def test_the_pages_of_a_tiff_are_its_frames(run, box_model_file, picture):
    blank = Image.new("RGB", picture.shape[1::-1])
    blank.save("a.tif", append_images=[Image.fromarray(picture), blank])
    outcome = run("detect", box_model_file, "a.tif", "--format", "json", "--draw", "marked")
    assert [each["frame"] for each in outcome.json] == [1, 1] and "in 1 image" in outcome.err
    assert set(contents("marked")) == {f"a.frame{number}.png" for number in range(3)}
    assert (
        "first are left out of a.tif" in run("detect", box_model_file, "a.tif", "--format=coco").err
    )
