import struct
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image

from detector import read_frames
from detector.errors import DetectorError, ImageError
from detector.io.folders import is_media, is_video
from detector.io.video.files import open_video, writing_video
from detector.io.video.sources import Frame
from tests.files import cut_off, noise
from tests.streaming import save_video

CODECS = {
    "h264.avi": "libx264",
    "mp4": "libx264",
    "avi": "mpeg4",
    "mkv": "libx264",
    "webm": "libvpx",
    "mov": "mjpeg",
}
CODECS |= {"mpg": "mpeg2video", "wmv": "wmv2", "mts": "libx264"}
CODECS |= dict.fromkeys(["ts", "flv", "h264", "nut"], "libx264") | {"asf": "wmv2", "mjpeg": "mjpeg"}


def encode(path, count=30, sound_seconds=0, first=0):
    """As other programs write it. With a `first` frame below 0, an MP4 gets an edit list."""
    codec = CODECS[path.name.partition(".")[2]]
    with av.open(path, "w") as file:
        video = file.add_stream(codec, 25, width=64, height=48)
        video.codec_context.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        if sound_seconds:
            sound = file.add_stream("aac", 8000, layout="mono")
            silence = np.zeros((1, 8000 * sound_seconds), np.float32)
            samples = av.AudioFrame.from_ndarray(silence, "fltp", "mono")
            samples.sample_rate, samples.pts = 8000, 0
            file.mux(sound.encode(samples) + sound.encode())
        for number in range(count):
            picture = av.VideoFrame.from_ndarray(noise(48, 64, 3, seed=number), "rgb24")
            picture.pts, picture.time_base = first + number, Fraction(1, 25)
            file.mux(video.encode(picture))
        file.mux(video.encode())
    return path


@pytest.mark.parametrize("name", ["-é 猫 #%d.mp4", "concat:a.mp4"])
def test_round_trip(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    frames = [np.full((47, 63, 3), (200, 20 * index, 30), np.uint8) for index in range(6)]
    video = open_video(save_video(name, frames))
    assert (video.frame_rate, video.frame_count) == (12.5, 6)
    read = np.array([each.pixels for each in video], dtype=int)
    assert read.shape == (6, 48, 64, 3)
    assert np.abs(read[:, :47, :63] - frames).max() < 10
    assert list(Path().iterdir()) == [Path(name)]


def test_a_tag_need_not_be_utf_8(tmp_path):
    path = encode(tmp_path / "a.mov")
    assert b"VideoHandler" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"VideoHandler", "VidéoHandler".encode("latin-1")))
    assert len(list(open_video(path))) == 30


def test_it_is_written_as_browsers_need_it(tmp_path):
    with av.open(save_video(tmp_path / "a.mp4", [noise(16, 16, 3)])) as file:
        stream = file.streams.video[0]
        assert (stream.codec_context.name, stream.codec_context.pix_fmt) == ("h264", "yuv420p")


@pytest.mark.parametrize("rate", [30000 / 1001, 0.5, 239.76, 90000])
def test_any_frame_rate_can_be_written(tmp_path, rate):
    video = open_video(save_video(tmp_path / "a.mp4", [noise(16, 16, 3)] * 3, rate))
    assert [each.time for each in video] == pytest.approx(np.arange(3) / min(rate, 1000), rel=1e-2)


def test_uneven_timestamps_are_kept(tmp_path):
    times = [0, 0.04, 0.5, 0.54, 3, 3.04]
    with writing_video(tmp_path / "a.mp4", 25) as append:
        for number, time in enumerate(times):
            append(Frame(noise(16, 16, 3), number, 1.7e9 + time))
    assert [each.time for each in open_video(tmp_path / "a.mp4")] == pytest.approx(times, abs=1e-3)


@pytest.mark.parametrize("suffix", CODECS)
def test_every_container_gives_all_its_frames_and_their_times(tmp_path, suffix):
    frames = list(open_video(encode(tmp_path / f"a.{suffix}")))
    assert [each.number for each in frames] == list(range(30))
    assert [each.time for each in frames] == pytest.approx(np.arange(30) / 25, abs=1e-3)


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_sound_that_goes_on_is_no_damage(tmp_path, suffix):
    assert len(list(open_video(encode(tmp_path / f"a.{suffix}", sound_seconds=5)))) == 30


@pytest.mark.parametrize(
    ("suffix", "first", "count"), [("mp4", -20, 10), ("mp4", 99, 30), ("mkv", 99, 30)]
)
def test_a_video_that_was_trimmed_or_starts_late_is_whole(tmp_path, suffix, first, count):
    frames = list(open_video(encode(tmp_path / f"a.{suffix}", first=first)))
    assert (len(frames), frames[0].time) == (count, 0)


@pytest.mark.parametrize("is_transposed", [False, True])
@pytest.mark.parametrize("x", [1, -1])
@pytest.mark.parametrize("y", [1, -1])
def test_every_turn_and_mirror_is_shown_as_a_player_shows_it(tmp_path, is_transposed, x, y):
    stored = np.zeros((32, 64, 3), np.uint8)
    stored[4:12, 8:16] = 255
    path = save_video(tmp_path / "a.mp4", [stored])
    a, b, c, d = (0, y, x, 0) if is_transposed else (x, 0, 0, y)
    content = bytearray(path.read_bytes())
    struct.pack_into(
        ">5i", content, content.index(b"tkhd") + 44, *(n << 16 for n in (a, b, 0, c, d))
    )
    path.write_bytes(content)
    [frame] = open_video(path)
    size = np.array(frame.pixels.shape[1::-1])
    spot = np.argwhere(frame.pixels[..., 0] > 128).mean(axis=0)[::-1] + 0.5
    assert size.tolist() == ([32, 64] if is_transposed else [64, 32])
    assert spot - size / 2 == pytest.approx(np.array([12 - 32, 8 - 16]) @ [[a, b], [c, d]])


@pytest.mark.parametrize("suffix", ["mp4", "avi", "mkv", "webm"])
def test_a_cut_off_file_is_named(tmp_path, suffix):
    path = cut_off(encode(tmp_path / f"short.{suffix}"))
    with pytest.raises(ImageError, match=rf"short\.{suffix}.*cut off"):
        list(open_video(path))


def test_ffmpeg_says_what_is_a_video(tmp_path):
    assert is_video(encode(tmp_path / "a.nut")) and is_video(tmp_path / "unwritten.MP4")
    assert is_video(encode(tmp_path / "a.mkv").rename(tmp_path / "camera1"))
    assert not is_media(encode(tmp_path / "a.mkv").rename(tmp_path / "a.mkv.part"))
    encode(tmp_path / "a.mp4", 0, sound_seconds=1).rename(tmp_path / "sound.m4a")
    Image.fromarray(noise(8, 8, 3)).save(tmp_path / "still.tga")
    (tmp_path / "notes.nfo").write_text("Some words.\n" * 500)
    (tmp_path / "list.m3u8").write_text("#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\na.ts\n")
    encode(tmp_path / "a.ts")
    (tmp_path / "data.bin").write_bytes(noise(100, 160).tobytes())
    (tmp_path / "empty").touch()
    for name in ("sound.m4a", "still.tga", "notes.nfo", "list.m3u8", "data.bin", "empty"):
        assert not is_media(tmp_path / name), name


def encode_pictures(path, pictures, options=None, pixel_shape=1):
    with av.open(path, "w") as file:
        height, width = pictures[0].shape[:2]
        video = file.add_stream("libx264", 25, options or {}, width=width, height=height)
        video.codec_context.sample_aspect_ratio = Fraction(pixel_shape)
        for pixels in pictures:
            file.mux(video.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        file.mux(video.encode())
    return path


def bar(left, width=64, height=48):
    pixels = np.zeros((height, width, 3), np.uint8)
    pixels[:, left : left + width // 8] = 255
    return pixels


def test_interlaced_video_gives_whole_pictures_at_their_times(tmp_path):
    woven = [bar(8 * number) for number in range(6)]
    for number, pixels in enumerate(woven):
        pixels[1::2] = bar(8 * number + 4)[1::2]
    options = {"x264-params": "interlaced=1:tff=1", "crf": "5"}
    frames = list(open_video(encode_pictures(tmp_path / "a.ts", woven, options)))
    assert [each.time for each in frames] == pytest.approx(np.arange(6) / 25)
    for each in frames:
        assert np.abs(np.diff(each.pixels[4:-4].astype(int), axis=0)).mean() < 3  # 32 if combed


@pytest.mark.parametrize(("pixel_shape", "size"), [(2, (128, 48)), (0.75, (64, 64))])
def test_pixels_are_made_square(tmp_path, pixel_shape, size):
    [frame] = open_video(encode_pictures(tmp_path / "a.mp4", [bar(8)], pixel_shape=pixel_shape))
    assert frame.size == size


def test_a_video_keeps_its_first_size(tmp_path):
    large = encode_pictures(tmp_path / "a.h264", [bar(32)] * 3).read_bytes()
    small = encode_pictures(tmp_path / "b.h264", [bar(16, 32, 24)] * 3).read_bytes()
    (tmp_path / "both.h264").write_bytes(large + small)
    frames = np.array([each.pixels for each in open_video(tmp_path / "both.h264")], dtype=int)
    assert len(frames) == 6 and np.abs(frames - bar(32)).mean() < 5


def test_every_nth_frame_keeps_its_number_and_time(tmp_path):
    frames = list(read_frames(path := encode(tmp_path / "a.mp4"), every=12))
    assert [(each.number, each.time) for each in frames] == [(0, 0), (12, 0.48), (24, 0.96)]
    with pytest.raises(DetectorError, match="1 or more"):
        read_frames(path, every=0)


def test_only_video_files_are_opened(tmp_path):
    encode(tmp_path / "real.avi", 1)
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile real.avi\n")
    with pytest.raises(ImageError, match="not a video"):
        open_video(tmp_path / "list.mp4")
    with pytest.raises(ImageError, match="No such file"):
        open_video(tmp_path / "absent.mp4")
    with pytest.raises(ImageError, match="no video"):
        open_video(encode(tmp_path / "sound.mp4", 0, sound_seconds=1))


@pytest.mark.parametrize(("keep_part", "frames"), [(False, 3), (True, 1)])
def test_an_interrupted_video_is_kept_only_on_request(tmp_path, keep_part, frames):
    path = save_video(tmp_path / "a.mp4", [noise(16, 16, 3)] * 3)
    with pytest.raises(KeyboardInterrupt), writing_video(path, 10, keep_part) as append:
        append(Frame(noise(16, 16, 3), 0, 0))
        raise KeyboardInterrupt
    assert len(list(open_video(path))) == frames and list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("count", [10, 60])  # it fills as the encoder is drained, or before
def test_a_full_disk_leaves_the_earlier_video_whole(tmp_path, count):
    resource = pytest.importorskip("resource")
    earlier = save_video(tmp_path / "a.mp4", [noise(16, 16, 3)]).read_bytes()
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        with pytest.raises(DetectorError, match=r"Cannot write .*a\.mp4"):
            save_video(tmp_path / "a.mp4", (noise(240, 320, 3, seed=seed) for seed in range(count)))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [earlier]
