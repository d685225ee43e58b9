"""A zipped export, unpacked into a temporary folder that lasts as long as the program."""

import lzma
import re
import shutil
import zipfile
import zlib
from pathlib import Path
from tempfile import TemporaryDirectory

from detector.errors import AnnotationError
from detector.io.annotations.locating import path_parts
from detector.runtime.progress import track

MAX_GIGABYTES = 20
MAX_FILES = 1_000_000
MAX_EXPANSION = 200  # times the archive's own size...
FREE_MEGABYTES = 100  # ...and this much more

_OUTSIDE = re.compile(r"^[/\\]|:[/\\]|^[a-z]:|(^|[/\\])\.\.($|[/\\])", re.IGNORECASE)
_DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, ValueError, RuntimeError)

_unpacked: dict[tuple[Path, int, int], TemporaryDirectory[str]] = {}


def unpacked(path: Path) -> Path:
    """The folder of its contents. It is unpacked once, unless it changes."""
    try:
        status = path.stat()
        key = (path.resolve(), status.st_size, status.st_mtime_ns)
        scratch = _unpacked.get(key) or TemporaryDirectory(prefix="detector-")
        # Deep enough that a search of the folders above it finds no stranger's files.
        folder = Path(scratch.name, "unpacked", key[0].name)
        if key not in _unpacked:
            try:
                _unpack(path, folder)
            except BaseException:
                scratch.cleanup()
                raise
            _unpacked[key] = scratch
    except AnnotationError:
        raise
    except (OSError, *_DAMAGE) as error:
        reason = getattr(error, "strerror", None) or error
        raise AnnotationError(f"Cannot unpack {path}: {reason}.") from error
    return folder


def is_temporary(path: Path) -> bool:
    return any(path.is_relative_to(scratch.name) for scratch in _unpacked.values())


def _unpack(path: Path, folder: Path) -> None:
    folder.mkdir(parents=True)
    with _opened(path) as archive:
        members = [each for each in archive.infolist() if not each.filename.endswith(("/", "\\"))]
        _check(members, path, shutil.disk_usage(folder).free)
        for member in track(members, "Unpacking", len(members)):
            # A link becomes a plain file, and no member yields more than its stated size.
            target = folder.joinpath(*path_parts(member.filename))
            target.parent.mkdir(parents=True, exist_ok=True)
            with archive.open(member) as source, target.open("wb") as stream:
                shutil.copyfileobj(source, stream)


def _opened(path: Path) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(path, metadata_encoding="utf-8")  # which macOS does not declare
    except UnicodeDecodeError:
        return zipfile.ZipFile(path)


def _check(members: list[zipfile.ZipInfo], path: Path, free_bytes: int) -> None:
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
