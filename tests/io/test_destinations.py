import tarfile
import zipfile

import numpy as np
import pytest

import detector
from detector.io.destinations import MODEL, is_replaceable
from detector.io.outputs import free_path, output_paths, save_picture
from detector.io.video.files import writing_video
from detector.io.video.sources import Frame
from detector.visualisation.figures import picture
from tests.files import cut_off, noise, save_image


@pytest.mark.parametrize("name", ["a.png", "a.JPG"])
def test_a_picture_replaces_only_a_drawing(tmp_path, name):
    original = save_image(path := tmp_path / name).read_bytes()
    with pytest.raises(detector.DetectorError, match="remove the file"):
        save_picture(path, noise(8, 8, 3))
    assert path.read_bytes() == original
    for _ in range(2):
        save_picture(free_path(path), noise(8, 8, 3))
    assert {each.stem for each in tmp_path.iterdir()} == {"a", "a.2"}


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".svg", ".pdf"])
def test_a_plot_replaces_only_a_drawing(tmp_path, suffix):
    for _ in range(2):
        with picture(tmp_path / f"ours{suffix}", 2, 2) as figure:
            figure.subplots().imshow(noise(200, 200, 3))
    figure.savefig(theirs := tmp_path / f"theirs{suffix}")
    with pytest.raises(detector.DetectorError, match="theirs"), picture(theirs, 2, 2):
        pass


def test_a_long_video_is_recognised(tmp_path):
    with writing_video(tmp_path / "a.mp4", 25) as append:
        for number in range(1500):
            append(Frame(noise(16, 16, 3), number, number / 25))
    assert is_replaceable(tmp_path / "a.mp4")


def test_an_archive_of_drawings_is_no_drawing(tmp_path):
    save_picture(tmp_path / "a.png", noise(8, 8, 3))
    with tarfile.open(tmp_path / "a.tar", "w") as archive:
        archive.add(tmp_path / "a.png")
    assert not is_replaceable(tmp_path / "a.tar")


def test_names_pass_over_a_users_pictures(tmp_path, caplog):
    new, _ = (save_image(tmp_path / day / "a.jpg") for day in ("day2", "day1"))
    assert output_paths([new], tmp_path / "day1") == {new: tmp_path / "day1/a.2.jpg"}
    assert "day1/a.jpg" in caplog.text


def test_a_model_replaces_only_a_model(tmp_path, crop_model):
    np.savez(tmp_path / "arrays.npz", header=np.arange(3))
    with zipfile.ZipFile(tmp_path / "sheet.xlsx", "w") as archive:
        archive.writestr("[Content_Types].xml", "<Types/>")
    save_picture(tmp_path / "drawn.png", noise(8, 8, 3))
    for path in list(tmp_path.iterdir()):
        before = path.read_bytes()
        with pytest.raises(detector.DetectorError, match="is not a model"):
            crop_model.save(path)
        assert path.read_bytes() == before
    crop_model.save(path := tmp_path / "model")
    assert not is_replaceable(path) and is_replaceable(cut_off(path), MODEL)


def test_a_report_replaces_only_a_report(tmp_path, crop_model, crop_folders):
    data = {"positives": crop_folders / "test/pos", "negatives": crop_folders / "test/neg"}
    detector.evaluate(crop_model, **data, report=(page := tmp_path / "index.html"))
    assert is_replaceable(page)
    page.write_text("<!doctype html><title>My page</title>")
    with pytest.raises(detector.DetectorError, match=r"index\.html exists"):
        detector.evaluate(crop_model, **data, report=page)
