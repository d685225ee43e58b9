"""Check Python callers' arguments, and name a bad one in a DetectorError."""

import os
from typing import Any

from detector.errors import SettingsError


def as_number(name: str, value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        raise SettingsError(f"{name} is {value!r:.40}; give a number.") from None


def check_path(name: str, value: object) -> None:
    if not isinstance(value, str | os.PathLike):
        raise SettingsError(f"{name} is a {type(value).__name__}; give the path of a file.")
