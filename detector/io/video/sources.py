"""What gives frames: videos, cameras and streams, told from images by their names alone."""

import os
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from detector.io.folders import VIDEO_SUFFIXES

CAMERA = "camera:"

_ADDRESS = re.compile(r"[a-z][a-z0-9+]+:/", re.IGNORECASE)  # one letter would be a drive
# Cameras call their secrets many things, so only the values that pick a channel are shown.
_PARAMETER = re.compile(
    r"(?<=[/?&;])(?!(?:camera|channel|stream|subtype)=\d+(?:&|$))([^/?&=]+)=[^&]*"
)


class Frame(NamedTuple):
    pixels: np.ndarray  # upright RGB
    number: int  # from 0; live frames that were dropped count too
    time: float  # seconds from the first frame of a recording; Unix time if it is live


def is_video(path: str | os.PathLike[str]) -> bool:
    return Path(path).suffix.lower() in VIDEO_SUFFIXES


def is_stream(source: str | os.PathLike[str]) -> bool:
    """Whether it names a camera or an address, and no file."""
    text = os.fspath(source)
    is_address = text.lower().startswith(CAMERA) or _ADDRESS.match(text)
    return bool(is_address) and not os.path.lexists(text)


def without_credentials(address: str) -> str:
    """The address as it may be shown: without a user, a password, or the values of parameters."""
    masked = _PARAMETER.sub(r"\1=***", address)
    if "@" not in address:
        return masked
    scheme, slashes, rest = re.split("(:/+|$)", address, maxsplit=1)
    user, _, place = rest.rpartition("@")
    if re.search(r"[/?].*=", user):  # the @ may lie in a parameter, and the rest with it
        return f"{scheme}{slashes}***"
    return scheme + slashes + _PARAMETER.sub(r"\1=***", place)
