import numpy as np
import pytest
from PIL import Image

from detector.datasets.folders import read_folder
from detector.errors import ImageError
from detector.io.folders import find_images
from tests.files import noise, save_image, save_text


def test_natural_order_without_junk(tmp_path, caplog):
    wanted = ["-1.png", "A2.JPG", "a10.jpg", "é 猫,#.png", "sub2/a.jpg", "sub10/a.jpg"]
    junk = [".DS_Store", "._a.jpg", "Thumbs.db", "notes.txt", "__MACOSX/a.jpg", ".cache/a.jpg"]
    for name in [*wanted, *junk, "clip.MP4"]:
        save_text(tmp_path / name, "")
    assert find_images(tmp_path) == [tmp_path / name for name in wanted]
    assert not caplog.text


def test_named_files_keep_their_order_and_appear_once(tmp_path):
    second, first, junk = (save_text(tmp_path / name, "") for name in ("a.png", "b", "._a.png"))
    assert find_images([first, junk, second, tmp_path]) == [first, second]


def test_links_are_followed_but_not_in_circles(tmp_path):
    save_image(tmp_path / "elsewhere" / "a.png")
    (tmp_path / "set").mkdir()
    (tmp_path / "set" / "link").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "elsewhere" / "back").symlink_to(tmp_path / "set")
    assert find_images(tmp_path / "set") == [tmp_path / "set" / "link" / "a.png"]


def test_missing_and_empty_sources(tmp_path):
    with pytest.raises(ImageError, match=r"no file or folder .*absent"):
        find_images(tmp_path / "absent")
    with pytest.raises(ImageError, match="no images in"):
        read_folder(tmp_path)
    with pytest.raises(ImageError, match="empty"):
        read_folder([])


def test_mixed_sources(tmp_path):
    file = save_image(tmp_path / "one" / "a.png", size=(8, 6))
    dataset = read_folder([file.parent, str(file), noise(3, 4), Image.new("RGBA", (5, 2))])
    assert [sample.size for sample in dataset.samples] == [(8, 6), (8, 6), (4, 3), (5, 2)]
    assert dataset.samples[0].image == file
    assert dataset.samples[3].image.shape == (2, 5, 3)


@pytest.mark.parametrize(("shape", "count"), [((7, 9, 8), 7), ((7, 9, 8, 3), 7), ((9, 8, 3), 1)])
def test_a_stack_of_arrays(shape, count):
    assert [sample.size for sample in read_folder(np.zeros(shape)).samples] == [(8, 9)] * count


def test_unreadable_files_are_counted_and_a_few_named(tmp_path, caplog):
    save_image(tmp_path / "good.png")
    bad = [save_text(tmp_path / f"bad{number}.png", "text") for number in range(20)]
    dataset = read_folder(tmp_path)
    assert len(dataset.samples) == 1
    assert dataset.skipped == tuple(map(str, bad))
    assert len(caplog.records) == 1
    assert all(part in caplog.text for part in ("20 images of 21", "bad0.png", "and 15 more"))
    with pytest.raises(ImageError, match=r"bad0\.png"):
        read_folder(tmp_path, strict=True)
    with pytest.raises(ImageError, match="No image can be used"):
        read_folder(bad)
