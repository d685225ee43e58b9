"""A model as one `.npz` file: a JSON header, in which each array stands as its name."""

import os
import zipfile
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np

from detector.arguments import check_path
from detector.errors import ModelError
from detector.io.destinations import MODEL, check_replaceable
from detector.model.archive import Archive
from detector.model.migration import from_version_1, from_version_2
from detector.model.model import Model
from detector.runtime.files import write_atomically

VERSION = 3
MAX_HEADER_BYTES = 4 << 20


class _Stamp(msgspec.Struct):
    """What every version begins with."""

    format: Literal["detector"]
    version: int


def write_model(model: Model, path: str | os.PathLike[str]) -> None:
    """The same model always gives the same bytes. An array that parts share is written once."""
    check_path("The model's place", path)
    check_replaceable(Path(path), MODEL)
    arrays: dict[str, np.ndarray] = {}
    names: dict[int, str] = {}

    def encode(value: np.ndarray | np.generic) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        name = names.setdefault(id(value), str(len(names)))
        arrays[name] = value
        return name

    header = {"format": "detector", "version": VERSION, "model": model}
    text = np.frombuffer(msgspec.json.encode(header, enc_hook=encode), np.uint8)
    with write_atomically(path) as stream:
        np.savez(stream, header=text, allow_pickle=False, **arrays)  # unpacking would slow a start


def read_model(path: str | os.PathLike[str]) -> Model:
    """Every value and shape is checked here, before compiled code can see it."""
    check_path("The model", path)
    try:
        stream = Path(path).open("rb")  # noqa: SIM115
    except OSError as error:
        raise ModelError(f"Cannot open the model {path}: {error.strerror}.") from error
    try:
        with stream, zipfile.ZipFile(stream) as files:
            if "header.npy" not in files.namelist():
                raise ModelError(f"{path} is not a detector model: it has no header.")
            arrays = Archive(files)
            model = msgspec.convert(_entry(arrays, path), Model, dec_hook=lambda _, n: arrays[n])
        model.check()
        return model
    except (ModelError, MemoryError):
        raise
    except Exception as error:  # zipfile and its codecs report damage through many types
        raise ModelError(
            f"{path} is damaged, or is not a detector model: {error}. Copy it or train it again."
        ) from error


def _entry(arrays: Archive, path: str | os.PathLike[str]) -> Any:
    """Return the model as the present version has it."""
    if arrays.size("header") > MAX_HEADER_BYTES:
        raise ValueError(f"its header is past the limit of {MAX_HEADER_BYTES >> 20} MB")
    header = msgspec.json.decode(arrays["header"].tobytes())
    version = msgspec.convert(header, _Stamp).version
    if version > VERSION:
        raise ModelError(
            f"{path} is in format version {version}, newer than this release reads ({VERSION}). "
            "Upgrade detector."
        )
    if version < 1:
        raise ValueError(f"there is no format version {version}")
    model = from_version_1(header, arrays) if version == 1 else header["model"]
    return from_version_2(model) if version <= 2 else model
