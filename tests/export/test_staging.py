from pathlib import Path

import pytest

from detector.errors import DetectorError
from detector.export.staging import check_unused, staged_folder
from tests.files import save_text


def contents(folder):
    return {
        p.relative_to(folder).as_posix(): p.is_dir() or p.read_text() for p in folder.rglob("*")
    }


def test_a_new_folder_appears_only_at_the_end_with_the_usual_permissions(tmp_path):
    with staged_folder(tmp_path / "out") as stage:
        save_text(stage / "a.txt", "new")
        assert not (tmp_path / "out").exists()
    assert contents(tmp_path) == {"out": True, "out/a.txt": "new"}
    (tmp_path / "usual").mkdir()
    assert (tmp_path / "out").stat().st_mode == (tmp_path / "usual").stat().st_mode


def test_an_existing_folder_keeps_its_other_files(tmp_path, monkeypatch):
    save_text(tmp_path / "x" / "a.txt", "old")
    monkeypatch.chdir(tmp_path)
    with staged_folder(Path()) as stage:
        save_text(stage / "x" / "b.txt", "new")
    assert contents(tmp_path) == {"x": True, "x/a.txt": "old", "x/b.txt": "new"}


@pytest.mark.parametrize("name", [".", "out"])
def test_an_interruption_leaves_nothing(tmp_path, name):
    with pytest.raises(KeyboardInterrupt), staged_folder(tmp_path / name) as stage:
        save_text(stage / "a.txt", "new")
        raise KeyboardInterrupt
    assert contents(tmp_path) == {}


def test_a_move_that_fails_is_undone(tmp_path):
    save_text(tmp_path / "b", "a file in the way")
    with pytest.raises(DetectorError, match="Cannot write"), staged_folder(tmp_path) as stage:
        save_text(stage / "a.txt", "new")
        save_text(stage / "b" / "a.txt", "new")
    assert contents(tmp_path) == {"b": "a file in the way"}


def test_the_remains_of_a_killed_run_do_not_block_the_next(tmp_path):
    with staged_folder(tmp_path) as stage:
        save_text(stage / "a.txt", "new")
        check_unused(tmp_path)
    with pytest.raises(DetectorError, match="may hold corrections"):
        check_unused(tmp_path)
