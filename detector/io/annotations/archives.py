"""A zipped export, unpacked into a temporary folder that lasts as long as the program."""

import lzma
import re
import shutil
import zipfile
import zlib
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from detector.errors import AnnotationError
from detector.runtime.progress import track

MAX_GIGABYTES = 20
MAX_FILES = 1_000_000
MAX_EXPANSION = 200  # times the archive's own size...
FREE_MEGABYTES = 100  # ...and this much more

_OUTSIDE = re.compile(r"^[/\\]|:[/\\]|^[a-z]:|(^|[/\\])\.\.($|[/\\])", re.IGNORECASE)
_DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, ValueError, RuntimeError)

_scratch_folders: list[TemporaryDirectory[str]] = []  # each removes itself when Python exits


def unpack(path: Path) -> Path:
    """Return the folder of an archive's contents. It is unpacked once, unless it changes."""
    try:
        status = path.stat()
        return _extract(path.resolve(), status.st_size, status.st_mtime_ns)
    except AnnotationError:
        raise
    except (OSError, *_DAMAGE) as error:
        reason = getattr(error, "strerror", None) or error
        raise AnnotationError(f"Cannot unpack {path}: {reason}.") from error


def is_temporary(path: Path) -> bool:
    return any(path.is_relative_to(scratch.name) for scratch in _scratch_folders)


@cache
def _extract(path: Path, size: int, modified: int) -> Path:
    with ExitStack() as on_failure, _open(path) as archive:
        on_failure.enter_context(scratch := TemporaryDirectory(prefix="detector-"))
        # Deep enough that a search of the folders above it finds no stranger's files.
        (folder := Path(scratch.name, "unpacked", path.name)).mkdir(parents=True)
        members = archive.infolist()
        _check_limits(members, path, shutil.disk_usage(folder).free)
        for member in members:
            member.filename = member.filename.replace("\\", "/")  # as some Windows tools write it
        archive.extractall(folder, track(members, "Unpacking", len(members)))
        _scratch_folders.append(scratch)
        on_failure.pop_all()
    return folder


def _open(path: Path) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(path, metadata_encoding="utf-8")  # which macOS does not declare
    except UnicodeDecodeError:
        return zipfile.ZipFile(path)


def _check_limits(members: list[zipfile.ZipInfo], path: Path, free_bytes: int) -> None:
    if outside := [each.filename for each in members if _OUTSIDE.search(each.filename)]:
        raise AnnotationError(f"{path} holds {outside[0]!r}, which would lie outside its folder.")
    remedy = "If you trust it, unpack it yourself, and give the folder."
    if any(each.flag_bits & 1 for each in members):
        raise AnnotationError(f"{path} has a password. {remedy}")
    size = sum(each.file_size for each in members)
    plausible = MAX_EXPANSION * path.stat().st_size + FREE_MEGABYTES * 10**6
    limit = min(MAX_GIGABYTES * 10**9, plausible, free_bytes)
    if size > limit or len(members) > MAX_FILES:
        raise AnnotationError(
            f"{path} would unpack to {len(members):,} files of {size / 1e6:,.0f} MB. The limit is "
            f"{MAX_FILES:,} files and, for this archive and disk, {limit / 1e6:,.0f} MB. {remedy}"
        )
