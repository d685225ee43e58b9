"""Frames, and the names of cameras and streams."""

import os
import re
from typing import NamedTuple

import numpy as np

from detector.errors import SettingsError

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
    stream_time: float | None = None  # of a live frame: seconds by the stream's own timestamps

    @property
    def timestamp(self) -> float:
        """The time by which to track. Live frames arrive in bursts, so theirs is not `time`."""
        return self.time if self.stream_time is None else self.stream_time

    @property
    def size(self) -> tuple[int, int]:
        return self.pixels.shape[1], self.pixels.shape[0]


def check_every(every: object) -> None:
    if not (isinstance(every, int | np.integer) and 1 <= every <= 1e9):
        raise SettingsError(f"every is {every!r:.40}; give a whole number of frames, 1 or more.")


def is_stream(source: str | os.PathLike[str]) -> bool:
    """Return whether it names a camera or an address, and no file."""
    text = os.fspath(source)
    is_address = text.lower().startswith(CAMERA) or _ADDRESS.match(text)
    return bool(is_address) and not os.path.lexists(text)


def without_credentials(address: str) -> str:
    """Return the address without its user, its password and the values of its parameters."""
    masked = _PARAMETER.sub(r"\1=***", address)
    if "@" not in address:
        return masked
    scheme, slashes, rest = re.split("(:/+|$)", address, maxsplit=1)
    user, _, place = rest.rpartition("@")
    if re.search(r"[/?].*=", user):  # the @ may lie in a parameter, and the rest with it
        return f"{scheme}{slashes}***"
    return scheme + slashes + _PARAMETER.sub(r"\1=***", place)
