import io
import shutil
import threading
from contextlib import closing

import pytest
from PIL import Image

from detector import watch_folder
from detector.errors import ImageError
from detector.io import watching
from detector.io.images.files import write_image
from tests.files import noise
from tests.streaming import wait_until


@pytest.fixture
def folder(tmp_path):
    write_image(tmp_path / "in/old.png", noise(32, 32, 3))
    return tmp_path / "in"


@pytest.fixture
def names(folder, monkeypatch):
    """Those of the files after the first. The watch ends by itself if a test would hang."""
    monkeypatch.setattr(watching, "QUIET_SECONDS", 0.05)
    stop = threading.Event()
    (timer := threading.Timer(60, stop.set)).start()
    with closing(watch_folder(folder, stop)) as paths:
        assert next(paths) == folder / "old.png"
        yield (path.relative_to(folder).as_posix() for path in paths)
    timer.cancel()


def test_a_half_written_image_waits_and_holds_up_no_other(folder, names, monkeypatch):
    monkeypatch.setattr(watching, "PATIENT_SECONDS", 60)
    write_image(folder.parent / "whole.jpg", noise(64, 64, 3))
    content = (folder.parent / "whole.jpg").read_bytes()
    with (folder / "a.jpg").open("wb", buffering=0) as slow:
        slow.write(content[: len(content) // 2])
        for name in ("b.png", "c.png"):
            shutil.copy(folder / "old.png", folder / name)
            assert next(names) == name
        slow.write(content[len(content) // 2 :])
    assert next(names) == "a.jpg"


def test_moved_folders_and_rewritten_files_count_but_hidden_ones_do_not(folder, names, tmp_path):
    for name in (".a.png", "a.png.part"):
        shutil.copy(folder / "old.png", folder / name)
    (folder / "old.png").chmod(0o600)
    write_image(tmp_path / "shift/1/b.png", noise(32, 32, 3))
    (tmp_path / "shift").rename(folder / "shift")
    assert next(names) == "shift/1/b.png"
    write_image(folder / "old.png", noise(16, 16, 3))
    assert next(names) == "old.png"


def test_a_file_that_never_decodes_is_handed_on_in_the_end(folder, names, monkeypatch):
    monkeypatch.setattr(watching, "PATIENT_SECONDS", 0.2)
    (folder / "junk.png").write_text("junk")
    assert next(names) == "junk.png"


def test_a_folder_that_goes_is_reported(folder, names):
    shutil.rmtree(folder)
    with pytest.raises(ImageError, match="removed"):
        next(names)


def watch_until(folder, write, count):
    """The arrivals after old.png. `write` runs while the consumer is busy with that one."""
    watch, stop, arrivals = watching.FolderWatch(folder), threading.Event(), []
    (timer := threading.Timer(120, stop.set)).start()
    with closing(watch.batches(stop)) as batches:
        next(batches)
        write(watch)
        while len(arrivals) < count and not stop.is_set():
            arrivals += next(batches)
        stop.set()
        arrivals += [each for batch in batches for each in batch]
    timer.cancel()
    return arrivals


def write_noticed(watch, path, content, mode="wb"):
    with path.open(mode) as stream:
        stream.write(content)
    wait_until(lambda: getattr(watch._waiting.get(path), "content", None) == content)


def encode(seed, image_format="PNG"):
    Image.fromarray(noise(32, 32, 3, seed=seed)).save(stream := io.BytesIO(), image_format)
    return stream.getvalue()


@pytest.mark.parametrize("image_format", ["PNG", "BMP"])
def test_every_picture_that_a_camera_puts_under_one_name_arrives(folder, image_format):
    pictures = [encode(seed, image_format) for seed in range(6)]

    def write(watch):
        for each in pictures:
            write_noticed(watch, folder / "latest.png", each)

    assert [each.content for each in watch_until(folder, write, 6)] == pictures


def test_a_file_that_is_filled_in_and_renamed_arrives_once(folder):
    content = encode(0, "BMP")

    def write(watch):
        write_noticed(watch, folder / "new.bmp", content[:500].ljust(len(content), b"\0"))
        write_noticed(watch, folder / "new.bmp", content, "r+b")
        (folder / "new.bmp").rename(folder / "a.bmp")
        wait_until(lambda: folder / "new.bmp" not in watch._waiting)

    assert watch_until(folder, write, 1) == [(folder / "a.bmp", content, None)]


def test_a_picture_that_is_lost_for_want_of_memory_is_named(folder, monkeypatch):
    def write(watch):
        monkeypatch.setattr(watching, "MAX_COPIED_BYTES", 0)
        (path := folder / "a.png").write_bytes(encode(0))
        wait_until(lambda: path in watch._waiting and watch._waiting[path].stamp[1])
        path.unlink()

    [lost] = watch_until(folder, write, 1)
    assert "a.png was replaced or removed" in lost.problem


def test_files_arrive_without_any_notification(folder, monkeypatch):
    watch = watching.watchfiles.watch
    monkeypatch.setattr(
        watching.watchfiles, "watch", lambda *a, **k: (set() for _ in watch(*a, **k))
    )
    arrivals = watch_until(
        folder, lambda _: [(folder / f"{n}.png").write_bytes(encode(n)) for n in range(50)], 50
    )
    assert len(arrivals) == 50 and not any(each.problem for each in arrivals)
