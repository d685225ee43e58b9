from tests.browser import browser, each_browser, firefox  # noqa: F401
from tests.teaching.helpers import photos  # noqa: F401
