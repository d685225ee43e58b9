from tests.browser import browser  # noqa: F401
from tests.teaching.helpers import photos  # noqa: F401
