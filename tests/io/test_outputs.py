import random
from pathlib import Path

import pytest

from detector.io.outputs import output_paths
from tests.files import save_text


@pytest.mark.parametrize(
    ("inputs", "suffix", "expected"),
    [
        ([], None, []),
        (["in/a.JPG", "in/b.heic", "in/c.avi"], None, ["a.JPG", "b.png", "c.mp4"]),
        (["in/x/a.jpg", "in/y/a.jpg"], None, ["x/a.jpg", "y/a.jpg"]),
        (["a.png", "a.pgm"], None, ["a.png", "a.pgm.png"]),
        (["a.jpg", "a.png", "b.1.png"], ".txt", ["a.jpg.txt", "a.png.txt", "b.1.txt"]),
        (["a.jpg", "A.jpg"], None, ["a.jpg", "A.2.jpg"]),
        (["in/../a.jpg"], None, ["a.jpg"]),
    ],
)
def test_layout(inputs, suffix, expected):
    paths = output_paths([Path(name) for name in inputs], "out", suffix)
    assert list(paths.values()) == [Path("out", name) for name in expected]


def test_an_input_is_not_overwritten_even_through_a_link(tmp_path):
    image = save_text(tmp_path / "in" / "a.jpg", "")
    (tmp_path / "link").symlink_to(image.parent)
    for folder in (image.parent, tmp_path / "link", tmp_path / "new" / ".." / "in"):
        assert output_paths([image], folder) == {image: folder / "a.2.jpg"}


def test_outputs_never_collide(tmp_path):
    rng = random.Random(0)
    pieces = ["", "x/", "X/"], ["a", "A", "a.2", "a.pgm"], [".png", ".pgm", ".jpg"]
    for _ in range(30):
        names = sorted({"".join(map(rng.choice, pieces)) for _ in range(12)})
        inputs = [save_text(tmp_path / name, "") for name in names]
        outputs = output_paths(inputs, tmp_path).values()
        assert len({str(path).lower() for path in outputs}) == len(inputs)
        assert not set(outputs) & set(inputs)
