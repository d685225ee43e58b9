import re
from pathlib import Path

import pytest

from detector.config import Settings, make_settings
from detector.errors import SettingsError

PROJECT = Path(__file__).parents[1]


def from_text(tmp_path, text, **changes):
    path = tmp_path / "settings.toml"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return make_settings(path, **changes)


def test_an_empty_file_gives_the_defaults(tmp_path):
    assert from_text(tmp_path, "") == Settings()


@pytest.mark.parametrize(
    "text",
    [
        'features = ["colour", "hog"]\nmin_size = 20\nmargin = [3, 3]',
        '\ufefffeatures = "HOG, Color"\r\n\r\nMin-Size = "20"\r\nmargin = 3\r\n',
        '# mine\nmargin = "3,3"\nMIN_SIZE = 20.0\nfeatures = ["hog", "colour", "hog"]',
    ],
)
def test_settings_as_people_type_them(tmp_path, text):
    expected = Settings(features=("colour", "hog"), min_size=20, margin=(3, 3))
    assert from_text(tmp_path, text) == expected


def test_arguments_override_the_file_unless_they_are_none(tmp_path):
    settings = from_text(tmp_path, "seed = 3\ncost = 2", seed=4, cost=None)
    assert (settings.seed, settings.cost) == (4, 2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gama = 1", "unknown setting 'gama'. Did you mean 'gamma'"),
        ("cost = -1", "cost cannot be -1"),
        ("cost = nan", "cost cannot be nan"),
        ('classifier = "tree"', "Choose from gaussian"),
        ("min_size = 9\nmax_size = 8", "larger than max_size"),
        ("seed = 1\nSeed = 2", "given twice"),
        ("cost = 1,5", "not valid TOML"),
        ("seed = 1".encode("utf-16"), "Save it as UTF-8"),
        pytest.param("a = " + "[" * 5000, "not valid TOML", id="nested"),
        pytest.param("#" * 2**21, "over 1 MB", id="large"),
    ],
)
def test_mistakes_are_named_with_the_file(tmp_path, text, message):
    with pytest.raises(SettingsError, match=rf"settings\.toml.*{re.escape(message)}"):
        from_text(tmp_path, text)


@pytest.mark.parametrize("path", sorted(PROJECT.glob("configs/*.toml")), ids=lambda path: path.name)
def test_each_recipe_changes_something(path):
    assert make_settings(path) != Settings()


def test_the_manual_explains_every_setting():
    manual = (PROJECT / "docs/settings.md").read_text(encoding="utf-8")
    assert [name for name in Settings.__struct_fields__ if f"`{name}`" not in manual] == []
