import shutil
import threading
from contextlib import closing

import pytest

from detector import watch_folder
from detector.errors import ImageError
from detector.io import watching
from detector.io.images.files import write_image
from tests.files import noise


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
