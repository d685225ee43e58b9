from tests.teaching.helpers import photos  # noqa: F401
