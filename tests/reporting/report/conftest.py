from tests.browser import browser, each_browser, firefox  # noqa: F401
from tests.cli.conftest import run  # noqa: F401
