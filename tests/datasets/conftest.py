from tests.io.annotations.conftest import folder  # noqa: F401
