import errno
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from detector.errors import DetectorError
from detector.runtime.files import check_writable, write_atomically


@pytest.fixture
def earlier(tmp_path):
    path = tmp_path / "model.npz"
    path.write_bytes(b"earlier")
    return path


@pytest.mark.parametrize(
    ("fault", "seen"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "Full"), DetectorError)],
)
def test_a_failed_write_leaves_the_earlier_file_and_nothing_else(earlier, fault, seen):
    with pytest.raises(seen), write_atomically(earlier) as stream:
        stream.write(b"half")
        raise fault
    assert [path.read_bytes() for path in earlier.parent.iterdir()] == [b"earlier"]


def test_a_killed_writer_leaves_the_earlier_file(earlier):
    program = (
        "import sys; from detector.runtime.files import write_atomically\n"
        "with write_atomically(sys.argv[1]) as s:"
        " s.write(b'half'); s.flush(); print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", program, earlier], **pipes) as writer:
        assert writer.stdout.readline()
        writer.kill()
    assert earlier.read_bytes() == b"earlier"


def test_writers_in_one_folder_spare_each_others_files(tmp_path):
    def save(number):
        with write_atomically(tmp_path / str(number % 7)) as stream:
            stream.write(b"whole")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(save, range(200)))
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"whole"] * 7


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o444])
def test_the_mode_is_kept_from_the_first_byte(earlier, mode):
    earlier.chmod(mode)
    with write_atomically(earlier) as stream:
        assert os.fstat(stream.fileno()).st_mode & 0o777 == mode
    assert earlier.stat().st_mode & 0o777 == mode


def test_a_link_keeps_pointing_at_the_new_file(earlier):
    link = earlier.with_name("link")
    link.symlink_to(earlier)
    with write_atomically(link) as stream:
        stream.write(b"later")
    assert link.is_symlink()
    assert earlier.read_bytes() == b"later"


def test_unwritable_paths_are_named(earlier):
    for path in (earlier.parent, earlier / "inside"):
        with pytest.raises(DetectorError, match=f"Cannot write {path}"):
            check_writable(path)
