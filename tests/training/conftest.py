import pytest

from detector.config import Settings
from detector.training.examples import extract_examples
from tests.training.helpers import planned


@pytest.fixture(scope="session")
def flags(box_files):
    return planned(box_files[0], ["flag"])


@pytest.fixture(scope="session")
def cache(flags):
    """The examples of flags, before any mining."""
    return extract_examples(flags, Settings())[0]
