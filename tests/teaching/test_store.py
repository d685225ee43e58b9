import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from detector.errors import DetectorError
from detector.teaching.coco import read_marks
from detector.teaching.edits import Edit
from detector.teaching.marks import Box
from detector.teaching.store import StoreError


@pytest.fixture
def session(photos):
    with closing(photos.open()) as session:
        session.edit("0.png", photos.edit("0.png"))
        yield session


def count_on_disk(session):
    return read_marks(session.store.path).counts.total()


def test_only_one_session_has_the_marks_by_whatever_path(photos, session, tmp_path):
    (link := tmp_path / "link.json").symlink_to(session.store.path)
    for marks in (None, link):
        with pytest.raises(DetectorError, match="Another `detector teach` is using"):
            photos.open(marks=marks)
    session.close()
    photos.open().close()


def test_threads_lose_nothing(session):
    edits = [Edit.of([Box(10 * at, 5, 9, 9, label="nut")]) for at in range(24)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(session.edit, ["1.png"] * 24, edits))
    assert count_on_disk(session) == 27


def test_a_failed_save_changes_nothing(photos, session, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    files = set(photos.folder.iterdir())
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(StoreError, match="No space"):
        session.edit("1.png", photos.edit("1.png"))
    assert session.marks().counts.total() == count_on_disk(session) == 3
    assert set(photos.folder.iterdir()) == files


def test_a_file_that_another_program_has_changed_is_taken_up_and_that_is_told(photos, session):
    older = session.store.path.read_bytes()
    session.edit("1.png", photos.edit("1.png"))
    assert session.notices == []
    session.store.path.write_bytes(older)
    assert session.marks().counts.total() == 3
    assert "Another program" in session.notices[0]


def test_a_deleted_file_is_written_again_and_that_is_told(session):
    session.store.path.unlink()
    assert session.marks().counts.total() == count_on_disk(session) == 3
    assert "was deleted" in session.notices[0]


@pytest.mark.parametrize("leaves_mount_point", [False, True])
@pytest.mark.parametrize("are_marks_elsewhere", [False, True])
def test_nothing_is_written_in_place_of_a_folder_that_is_out_of_reach(
    photos, tmp_path, leaves_mount_point, are_marks_elsewhere
):
    with closing(
        photos.open(marks=tmp_path / "m.json" if are_marks_elsewhere else None)
    ) as session:
        session.edit("0.png", photos.edit("0.png"))
        photo = session.photo("1.png")
        photos.folder.rename(tmp_path / "away")
        if leaves_mount_point:
            photos.folder.mkdir()
        with pytest.raises(StoreError, match="out of reach"):
            session.edit("1.png", photos.edit("1.png"), photo)
        if leaves_mount_point:
            photos.folder.rmdir()  # which fails unless it is empty
        assert not photos.folder.exists()
        (tmp_path / "away").rename(photos.folder)
        session.edit("1.png", photos.edit("1.png"), photo)
        assert count_on_disk(session) == 6
