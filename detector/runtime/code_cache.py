"""Keep numba's cache of compiled code in a private folder, and never load stale or damaged code.

By itself numba watches only a function's own file, and runs whatever bytes it finds in its cache.
"""

import hashlib
import os
import re
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

from filelock import FileLock
from numba import config
from numba.core.compiler_lock import global_compiler_lock
from platformdirs import user_cache_path

from detector.runtime.files import make_private_folder

_PACKAGE = Path(__file__).parents[1]
_IMPORT = re.compile(rb"^from detector([\w.]*) import (\([^)]*|.*)", re.MULTILINE)
_UNUSED_SECONDS = 30 * 24 * 3600


@global_compiler_lock
def enable_cache(dispatcher: Any) -> None:
    """Cache a function in a folder named by a hash of its sources. Raises OSError if it cannot."""
    function, given = dispatcher.py_func, config.CACHE_DIR
    sources = _hash_sources(Path(function.__code__.co_filename))
    folder = _open_root(given) / f"{function.__name__}-{sources}"
    folder.mkdir(parents=True, exist_ok=True)
    os.utime(folder)
    config.CACHE_DIR = str(folder)  # numba has one such setting for all its users
    try:
        dispatcher.enable_caching()
    finally:
        config.CACHE_DIR = given
    dispatcher.compile = partial(_load_or_compile, dispatcher.compile, folder)


@cache
def _open_root(given: str) -> Path:
    """Return the folder for all code. Other versions share it, so only long unused code goes."""
    root = Path(given, "detector") if given else user_cache_path("detector") / "code"
    for folder in make_private_folder(root).iterdir():
        with suppress(OSError):
            if folder.stat().st_mtime < time.time() - _UNUSED_SECONDS:
                shutil.rmtree(folder)
    return root


@global_compiler_lock
def _load_or_compile(compile_: Callable[[Any], Any], folder: Path, signature: Any) -> Any:
    """Call `compile_`, having emptied `folder` unless it is as its last writer left it."""
    checksum = folder / "checksum"
    with suppress(OSError), FileLock(folder / "lock"):
        recorded = checksum.read_bytes() if checksum.exists() else None
        if _hash_code(folder) != recorded:
            for file in folder.glob("*/*"):
                file.unlink()
        code = compile_(signature)
        if (present := _hash_code(folder)) != recorded:
            checksum.write_bytes(present)
        return code
    with suppress(OSError):  # on a full disk, numba has the code by the time it fails to save it
        compile_(signature)
    return compile_(signature)


def _hash_code(folder: Path) -> bytes:
    return hashlib.sha256(b"".join(map(Path.read_bytes, sorted(folder.glob("*/*"))))).digest()


@cache
def _hash_sources(file: Path) -> str:
    """Hash a file and all that it imports from here, whose helpers and constants are built in."""
    files = [file]
    for each in files:
        files += [imported for imported in _find_imports(each) if imported not in files]
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()[:16]


@cache
def _find_imports(file: Path) -> list[Path]:
    """List the modules of this package that a file imports, other than this one."""
    options = []
    for module, names in _IMPORT.findall(file.read_bytes()):
        path = _PACKAGE.joinpath(*module.decode().split("."))
        inside = ("__init__", *re.findall(r"\w+", names.decode()))
        options += [path.with_suffix(".py"), *(path / f"{name}.py" for name in inside)]
    return [each for each in dict.fromkeys(options) if each.is_file() and each != Path(__file__)]
