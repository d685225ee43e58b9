"""The two servers: the detection service and the teaching page. They need the `web` extra."""

from importlib.util import find_spec

from detector.errors import SettingsError

if not all(map(find_spec, ("fastapi", "uvicorn", "python_multipart"))):
    raise SettingsError('This needs the `web` extra: run `pip install ".[web]"` in the project.')
