"""Outputs are checked before the work starts, and none takes the place of an input."""

import os
from collections.abc import Iterable
from pathlib import Path
from zipfile import is_zipfile

from detector.errors import DetectorError
from detector.runtime.files import check_writable


def check_destinations(
    outputs: Iterable[str | os.PathLike[str] | None], inputs: Iterable[object] = ()
) -> None:
    """Each output that is not None can be written, and is neither an input nor another output."""
    paths = [Path(output) for output in outputs if output is not None]
    flat = (one for each in inputs for one in (each if isinstance(each, list | tuple) else [each]))
    sources = [Path(each) for each in flat if isinstance(each, str | os.PathLike)]
    for index, path in enumerate(paths):
        if os.path.realpath(path) in map(os.path.realpath, paths[:index]):
            raise DetectorError(f"Two outputs would be written to {path}. Name them apart.")
        if path.is_file() and any(each.is_file() and path.samefile(each) for each in sources):
            raise DetectorError(f"{path} is also an input. Give the output another name.")
        if not (path.is_char_device() or path.is_fifo()):
            check_writable(path)


def check_report_name(path: str | os.PathLike[str]) -> None:
    """A report may replace an earlier page, but no other kind of file."""
    if _holds_something(Path(path)) and Path(path).suffix.lower() not in (".html", ".htm"):
        raise DetectorError(
            f"{path} exists and is not a page. Give another name, as in report.html."
        )


def check_model_destination(path: Path, inputs: Iterable[object] = ()) -> None:
    """A model may replace an earlier model, but not an image or annotations named by mistake."""
    check_destinations([path], inputs)
    if _holds_something(path) and path.suffix.lower() != ".npz" and not is_zipfile(path):
        raise DetectorError(
            f"{path} exists and is not a model. Give another name, as in model.npz."
        )


def _holds_something(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0
