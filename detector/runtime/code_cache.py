"""Numba's cache of compiled code, made safe against damaged files, a full disk and upgrades."""

import hashlib
import pickle
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.serialize import dumps

_PACKAGE = Path(__file__).parents[1]
_IMPORT = re.compile(rb"^from detector([\w.]*) import (\([^)]*|.*)", re.MULTILINE)


class CodeCache(FunctionCache):
    """Whatever goes wrong with its files, the function is compiled again."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = _stamp(Path(function.__code__.co_filename))
        self._cache_file = _CheckedFiles(self.cache_path, self._impl.filename_base, stamp)

    def load_overload(self, *arguments: Any) -> Any:
        with suppress(Exception):  # a damaged pickle raises anything
            return super().load_overload(*arguments)
        return None

    def save_overload(self, *arguments: Any) -> None:
        with suppress(OSError):
            super().save_overload(*arguments)


class _CheckedFiles(IndexDataCacheFile):
    """Each file of code says what it is, since the index may be newer, and has a checksum."""

    def save(self, key: Any, code: Any) -> None:
        content = dumps((self._source_stamp, key, code))
        super().save(key, (hashlib.sha256(content).digest(), content))

    def load(self, key: Any) -> Any:
        checksum, content = super().load(key) or (None, b"")
        if checksum != hashlib.sha256(content).digest():
            return None
        *written_for, code = pickle.loads(content)
        return code if written_for == [self._source_stamp, key] else None

    def _load_index(self) -> Any:
        with suppress(Exception):
            return dict(super()._load_index())
        return {}


@cache
def _stamp(file: Path) -> bytes:
    """Of the file and all that it imports from here, whose helpers and constants are built in."""
    files = [file]
    for each in files:
        files += [imported for imported in _read(each)[1] if imported not in files]
    return hashlib.sha256(b"".join(_read(each)[0] for each in files)).digest()


@cache
def _read(file: Path) -> tuple[bytes, list[Path]]:
    """A file's hash, and the modules of this package that it imports."""
    try:
        source = file.read_bytes()
    except OSError:  # in a frozen program
        return b"", []
    options = []
    for module, names in _IMPORT.findall(source):
        place = _PACKAGE.joinpath(*module.decode().split("."))
        if place.is_dir():
            options += [
                place / f"{name}.py" for name in ("__init__", *re.findall(r"\w+", names.decode()))
            ]
        else:
            options.append(place.with_suffix(".py"))
    return hashlib.sha256(source).digest(), list(dict.fromkeys(filter(Path.is_file, options)))
