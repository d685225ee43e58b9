import os
import sys

import pytest

from detector.errors import ImageError
from detector.teaching.folder import Folder


def test_images_are_named_from_the_folder_in_natural_order(tmp_path):
    (tmp_path / "more").mkdir()
    for name in ("10.JPG", "2.png", "more/1.png", ".hidden.png", "notes.pdf"):
        (tmp_path / name).touch()
    folder = Folder(tmp_path)
    assert (folder.names, folder.documents) == (["2.png", "10.JPG", "more/1.png"], [])
    assert folder.name_of(folder.file("more/1.png")) == "more/1.png"


def test_nothing_outside_is_given(photos, tmp_path):
    (tmp_path / "other").mkdir()
    (outside := tmp_path / "other/outside.png").touch()
    (photos.folder / "link.png").symlink_to(outside)
    (photos.folder / "linked").symlink_to(outside.parent)
    folder = Folder(photos.folder)
    for name in ("../other/outside.png", str(outside), "link.png", "linked/outside.png"):
        with pytest.raises(ImageError, match=r"no image|link out of the folder"):
            folder.file(name)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_name_that_json_cannot_hold_is_listed_and_explained(tmp_path):
    (tmp_path / os.fsdecode(b"caf\xe9.png")).touch()
    folder = Folder(tmp_path)
    assert folder.names[0].isascii()
    with pytest.raises(ImageError, match="Rename the file"):
        folder.file(folder.names[0])


def test_a_wrong_or_empty_folder_is_named(tmp_path):
    with pytest.raises(ImageError, match="no images in"):
        Folder(tmp_path)
    with pytest.raises(ImageError, match="no folder"):
        Folder(tmp_path / "missing")
