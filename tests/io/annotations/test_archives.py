import os
import signal
import subprocess
import sys
import tempfile
import zipfile

import pytest

from detector.datasets.annotations import read_annotations
from detector.errors import AnnotationError
from detector.io.annotations import archives
from tests.files import by_file, cut_off, save_image, voc_xml

CAT = ("cat", 10, 20, 30, 40)


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    (tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "scratch"))
    return tmp_path / "scratch"


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize("pattern", ["{}/{}", "export/{}/{}", "export\\{}\\{}"])
def test_an_export_keeps_its_splits(tmp_path, pattern):
    members = {"__MACOSX/train/._a.xml": "junk", "README.txt": "Made in May."}
    for split, name in (("train", "é"), ("valid", "b")):
        members[pattern.format(split, f"{name}.jpg")] = save_image(tmp_path / "x.jpg").read_bytes()
        members[pattern.format(split, f"{name}.xml")] = voc_xml(CAT)
    path = zipped(tmp_path / "set.ZIP", members)
    assert by_file(read_annotations(path)) == {"é.jpg": [CAT]}
    assert by_file(read_annotations(path, purpose="evaluate")) == {"b.jpg": [CAT]}


def test_its_images_may_lie_beside_it_and_nothing_is_left_behind(folder, scratch):
    path = zipped(folder / "set.zip", {"a.xml": voc_xml(CAT)})
    script = f"import {read_annotations.__module__} as a; print(a.read_annotations({str(path)!r}))"
    output = subprocess.check_output(
        [sys.executable, "-c", script], text=True, env=os.environ | {"TMPDIR": str(scratch)}
    )
    assert "cat" in output and not list(scratch.iterdir())


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_during_an_export_leaves_nothing(folder, scratch, name):
    path = zipped(folder / "set.zip", {"a.xml": voc_xml(CAT)})
    script = (
        "import signal, detector.cli, detector.export.voc as voc; "
        f"voc.save = lambda *_: signal.raise_signal(signal.{name}); detector.cli.main()"
    )
    command = [sys.executable, "-c", script, "data", path, "--to", "voc", "-o", scratch / "out"]
    ended = subprocess.run(command, env=os.environ | {"TMPDIR": str(scratch)})
    assert ended.returncode == 128 + getattr(signal, name) and not list(scratch.iterdir())


@pytest.mark.parametrize("name", ["../a.xml", "x/../../a.xml", "..\\a.xml", "/a.xml", "C:\\a.xml"])
def test_no_member_may_lie_outside(tmp_path, scratch, name):
    with pytest.raises(AnnotationError, match="outside its folder"):
        read_annotations(zipped(tmp_path / "set.zip", {name: voc_xml()}))
    assert not list(scratch.iterdir())


@pytest.mark.parametrize("limit", ["FREE_MEGABYTES", "MAX_GIGABYTES", "MAX_FILES"])
def test_limits_hold_before_anything_is_unpacked(tmp_path, scratch, monkeypatch, limit):
    monkeypatch.setattr(archives, limit, 0)
    with pytest.raises(AnnotationError, match=r"would unpack to .*unpack it yourself"):
        read_annotations(zipped(tmp_path / "set.zip", {"a.txt": " " * 10**6}))
    assert not list(scratch.iterdir())


def test_a_download_that_broke_off(tmp_path):
    with pytest.raises(AnnotationError, match=r"Cannot unpack .*set\.zip"):
        read_annotations(cut_off(zipped(tmp_path / "set.zip", {"a.xml": voc_xml()})))
