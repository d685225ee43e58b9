"""The guard on every output: it may replace only a file that this program made.

Pictures, videos and reports carry a signature in their metadata. Other outputs are recognised by
how their format begins.
"""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from detector.errors import DetectorError
from detector.runtime.files import check_writable

SIGNATURE = "Made by detector, which may replace this file"

_SEARCHED_BYTES = 4096
_PDF_TRAILER_BYTES = 65536


class FileType(NamedTuple):
    """A type of output: its name in messages, and a regular expression for its first bytes."""

    name: str
    pattern: bytes

    def matches(self, path: Path) -> bool:
        try:
            with path.open("rb") as stream:
                content = stream.read(_SEARCHED_BYTES)
                if content.startswith(b"%PDF"):  # its metadata comes last
                    stream.seek(max(0, path.stat().st_size - _PDF_TRAILER_BYTES))
                    content += stream.read()
        except OSError:
            return False
        return bool(re.match(self.pattern, content, re.DOTALL))


# The format is checked too, since an archive of signed files holds their signatures.
DRAWING = FileType(
    "a picture, video or report that detector made",
    rb"(\x89PNG|\xff\xd8|.{4}ftyp|\s*<|%PDF.*/Creator \((?=Made)).*" + SIGNATURE.encode(),
)
MODEL = FileType("a model", rb'PK.{28}header\.npy.*"format": ?"detector"')


def is_replaceable(path: Path, file_type: FileType = DRAWING) -> bool:
    """Whether writing to `path` would lose nothing but an earlier output of this type."""
    return not (path.is_file() and path.stat().st_size) or file_type.matches(path)


def check_replaceable(path: Path, file_type: FileType = DRAWING) -> None:
    if not is_replaceable(path, file_type):
        raise DetectorError(
            f"{path} exists and is not {file_type.name}. Give another name, or remove the file."
        )


def check_destinations(
    outputs: Iterable[str | os.PathLike[str] | None],
    inputs: Iterable[object] = (),
    file_type: FileType = DRAWING,
) -> None:
    """Check, before the work starts, that each output can be written and replaces nothing else.

    `inputs` holds paths and lists of paths. Anything else is ignored, as is an output of None.
    """
    paths = [Path(output) for output in outputs if output is not None]
    flat = (one for each in inputs for one in (each if isinstance(each, list | tuple) else [each]))
    sources = [Path(each) for each in flat if isinstance(each, str | os.PathLike)]
    for index, path in enumerate(paths):
        if os.path.realpath(path) in map(os.path.realpath, paths[:index]):
            raise DetectorError(f"Two outputs would be written to {path}. Name them apart.")
        if path.is_file() and any(each.is_file() and path.samefile(each) for each in sources):
            raise DetectorError(f"{path} is also an input. Give the output another name.")
        check_replaceable(path, file_type)
        if not (path.is_char_device() or path.is_fifo()):
            check_writable(path)


def check_model_destination(path: Path, inputs: Iterable[object] = ()) -> None:
    check_destinations([path], inputs, MODEL)
