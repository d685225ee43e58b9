"""Finding the images and videos in files and nested folders."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from detector.errors import ImageError
from detector.io.images.files import is_image_file

IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".pgm", ".ppm", ".pbm", ".pnm", ".bmp"}
    | {".tif", ".tiff", ".gif", ".webp", ".jp2", ".avif", ".heic", ".heif"}
)
# These are videos even if they are damaged or half written, and so are reported as failures.
VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".wmv", ".asf", ".flv"}
    | {".ts", ".mts", ".m2ts", ".h264", ".h265", ".mjpeg", ".mjpg"}
)

# Annotations, notes and models, which often lie among images.
_DOCUMENT_SUFFIXES = (".txt", ".xml", ".json", ".jsonl", ".csv", ".yaml", ".yml", ".md", ".npz")
# These begin as media do, but are raw sensor data, thumbnails, previews or unfinished copies.
_LOOKALIKE_SUFFIXES = frozenset(
    {".dng", ".nef", ".nrw", ".cr2", ".arw", ".pef", ".srw", ".thm", ".lrv", ".ovr", ".msk"}
    | {".part", ".partial", ".filepart", ".crdownload", ".tmp", ".temp"}
)
_JUNK_FOLDERS = ("__MACOSX", "@eaDir", "$RECYCLE.BIN")
_PATTERN_REMEDY = "Only a shell expands * and ?: drop the quotes, or give the folder."


def find_images(inputs: str | os.PathLike[str] | Iterable[str | os.PathLike[str]]) -> list[Path]:
    """Return the files named, whatever they are called, and the images under the folders named."""
    found: list[Path] = []
    for path in map(Path, [inputs] if isinstance(inputs, str | os.PathLike) else inputs):
        if not os.path.lexists(path):
            is_pattern = "*" in str(path) or "?" in str(path)
            remedy = _PATTERN_REMEDY if is_pattern else "Check the path."
            raise ImageError(f"There is no file or folder {path}. {remedy}")
        if not path.is_dir():
            found += [] if _is_junk_file(path.name) else [path]
        elif inside := files_under(path, IMAGE_SUFFIXES):
            found += inside
        else:
            raise ImageError(f"There are no images in {path} or its subfolders. Check the path.")
    return list(dict.fromkeys(found))


def files_under(folder: Path, suffixes: Collection[str]) -> list[Path]:
    return [path for path in walk_files(folder) if path.suffix.lower() in suffixes]


def walk_files(folder: Path) -> Iterator[Path]:
    """Yield the files that are not hidden, with 2 before 10, entering each subfolder once."""
    entered = set()
    for parent, folders, names in os.walk(folder, followlinks=True, onerror=_refuse):
        real = os.path.realpath(parent)
        if real in entered:
            folders.clear()
            continue
        entered.add(real)
        folders[:] = sorted(filter(_is_shown, folders), key=_natural)
        yield from (Path(parent, name) for name in sorted(filter(_is_shown, names), key=_natural))


def may_be_media(name: Path) -> bool:
    """Return whether a path in a searched folder is neither hidden, nor junk, nor a document."""
    is_document = name.suffix.lower() in _DOCUMENT_SUFFIXES
    return all(map(_is_shown, name.parts)) and not (is_document or _is_junk_file(name.name))


def is_media(path: Path) -> bool:
    """Return whether a file is an image or a video, by its extension or else by its content."""
    suffix = path.suffix.lower()
    if suffix in _LOOKALIKE_SUFFIXES:
        return False
    return suffix in IMAGE_SUFFIXES or is_image_file(path) or is_video(path)


def is_video(path: Path) -> bool:
    """Return whether a file is a video. Where its extension does not say, FFmpeg does."""
    suffix = path.suffix.lower()
    if suffix in VIDEO_SUFFIXES:
        return True
    if suffix in IMAGE_SUFFIXES or not path.is_file() or is_image_file(path):
        return False
    from detector.io.video.files import has_moving_pictures  # PyAV is slow to import

    return has_moving_pictures(path)


def _is_shown(name: str) -> bool:
    return not name.startswith(".") and name not in _JUNK_FOLDERS


def _is_junk_file(name: str) -> bool:
    """Return whether it is a system's file that a shell pattern may match by accident."""
    return name.startswith("._") or name.lower() in (".ds_store", "thumbs.db", "desktop.ini")


def _natural(name: str) -> tuple[list[str | int], str]:
    parts = re.split(r"([0-9]+)", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name


def _refuse(error: OSError) -> None:
    if not isinstance(error, FileNotFoundError):  # a subfolder may go while it is being searched
        raise ImageError(f"Cannot list {error.filename}: {error.strerror}.") from error
