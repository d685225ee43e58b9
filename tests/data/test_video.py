from pathlib import Path

import numpy as np
import pytest

from detector.data.video import is_video, open_video, writing_video
from detector.errors import ImageError
from tests.data.helpers import cut_off, noise


def save_video(path, frames, rate=12.5):
    with writing_video(path, rate) as append:
        for frame in frames:
            append(frame)
    return path


def test_is_video():
    assert is_video("a.MP4") and not is_video("a.gif")


@pytest.mark.parametrize("name", ["-é 猫 #%d.mp4", "concat:a.avi", "a.mkv"])
def test_round_trip(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    frames = [np.full((47, 63, 3), (200, 20 * index, 30), np.uint8) for index in range(6)]
    video = open_video(save_video(name, frames))
    assert (video.frame_rate, video.frame_count) == (12.5, 6)
    read = np.array(list(video.frames()), dtype=int)
    assert read.shape == (6, 48, 64, 3)
    assert np.abs(read[:, :47, :63] - frames).max() < 10
    assert list(Path().iterdir()) == [Path(name)]


@pytest.mark.parametrize("rate", [30000 / 1001, 0.5, 239.76, 1000.03, 90000])
def test_any_frame_rate_can_be_written(tmp_path, rate):
    video = open_video(save_video(tmp_path / "a.mp4", [noise(16, 16, 3)] * 3, rate))
    assert video.frame_rate == pytest.approx(min(rate, 600), rel=1e-3)


@pytest.mark.parametrize("suffix", ["mp4", "avi", "mkv"])
def test_a_cut_off_file_is_named(tmp_path, suffix):
    frames = [noise(48, 64, 3, seed=seed) for seed in range(30)]
    path = cut_off(save_video(tmp_path / f"short.{suffix}", frames))
    with pytest.raises(ImageError, match=rf"short\.{suffix}.*cut off"):
        list(open_video(path).frames())


def test_only_video_files_are_opened(tmp_path):
    save_video(tmp_path / "real.avi", [noise(16, 16, 3)])
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile real.avi\n")
    with pytest.raises(ImageError, match="not an MP4"):
        open_video(tmp_path / "list.mp4")
    with pytest.raises(ImageError, match="No such file"):
        open_video(tmp_path / "absent.mp4")


def test_frames_written_before_a_failure_are_kept(tmp_path):
    with pytest.raises(KeyboardInterrupt), writing_video(tmp_path / "a.mp4", 10) as append:
        append(noise(16, 16, 3))
        raise KeyboardInterrupt
    assert len(list(open_video(tmp_path / "a.mp4").frames())) == 1


def test_a_full_disk_leaves_the_earlier_video_whole(tmp_path):
    resource = pytest.importorskip("resource")
    earlier = save_video(tmp_path / "a.mp4", [noise(16, 16, 3)]).read_bytes()
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        with pytest.raises(ImageError, match="disk has room"):
            save_video(tmp_path / "a.mp4", (noise(240, 320, 3, seed=seed) for seed in range(20)))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [earlier]
