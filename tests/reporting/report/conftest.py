from tests.browser import browser  # noqa: F401
from tests.cli.conftest import run  # noqa: F401
