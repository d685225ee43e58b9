from contextlib import closing

import pytest

from detector.teaching.labels import add_labels
from tests.browser import browser, each_browser, firefox  # noqa: F401
from tests.teaching.helpers import photos  # noqa: F401
from tests.web.teach.page import served


@pytest.fixture
def session(photos):  # noqa: F811
    with closing(photos.open()) as session:
        session.change(lambda marks: add_labels(marks, ["target", "flag"]))
        yield session


def open_page(session, driver):
    with served(session, driver) as page:
        page.open()
        yield page
        assert [each for each in driver.complaints() if "Failed to load" not in each] == []
        driver.open("about:blank")


@pytest.fixture
def page(session, browser):  # noqa: F811
    yield from open_page(session, browser)


@pytest.fixture
def each_page(session, each_browser):  # noqa: F811
    """The page in Chromium, and then in Firefox."""
    yield from open_page(session, each_browser)
