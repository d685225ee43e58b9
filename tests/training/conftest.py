import pytest

from detector.config import Settings
from detector.training.examples import extract_examples
from detector.training.inputs import from_boxes


@pytest.fixture(scope="session")
def flags(box_files):
    return from_boxes(box_files[0], None, None, None, ["flag"], Settings(), False)


@pytest.fixture(scope="session")
def cache(flags):
    """The examples of flags, before any mining."""
    return extract_examples(flags, Settings())[0]
