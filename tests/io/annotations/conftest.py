import pytest

from tests.files import save_image


@pytest.fixture
def folder(tmp_path):
    """A folder that holds a.jpg and b.jpg."""
    for name in ("a.jpg", "b.jpg"):
        save_image(tmp_path / "set" / name)
    return tmp_path / "set"
