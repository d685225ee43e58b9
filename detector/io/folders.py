"""Finding the images in files and nested folders."""

import os
import re
from collections.abc import Collection, Iterable
from pathlib import Path

from detector.errors import ImageError

IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".pgm", ".ppm", ".pbm", ".pnm", ".bmp"}
    | {".tif", ".tiff", ".gif", ".webp", ".jp2", ".avif", ".heic", ".heif"}
)
VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".wmv", ".mts"}
)

_JUNK_FOLDERS = ("__MACOSX", "@eaDir", "$RECYCLE.BIN")
_PATTERN_REMEDY = "Only a shell expands * and ?: drop the quotes, or give the folder."


def find_images(
    inputs: str | os.PathLike[str] | Iterable[str | os.PathLike[str]], videos: bool = False
) -> list[Path]:
    """The files named, whatever they are called, and the images under the folders named."""
    suffixes = IMAGE_SUFFIXES | VIDEO_SUFFIXES if videos else IMAGE_SUFFIXES
    found: list[Path] = []
    for path in map(Path, [inputs] if isinstance(inputs, str | os.PathLike) else inputs):
        if not os.path.lexists(path):
            is_pattern = "*" in str(path) or "?" in str(path)
            remedy = _PATTERN_REMEDY if is_pattern else "Check the path."
            raise ImageError(f"There is no file or folder {path}. {remedy}")
        if not path.is_dir():
            found += [] if _is_junk_file(path.name) else [path]
        elif inside := files_under(path, suffixes):
            found += inside
        else:
            raise ImageError(f"There are no images in {path} or its subfolders. Check the path.")
    return list(dict.fromkeys(found))


def files_under(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """In natural order (2 before 10), without hidden files, entering each folder once."""
    found: list[Path] = []
    entered = set()
    for parent, folders, names in os.walk(folder, followlinks=True, onerror=_refuse):
        real = os.path.realpath(parent)
        if real in entered:
            folders.clear()
            continue
        entered.add(real)
        folders[:] = sorted((name for name in folders if _is_shown(name)), key=_natural)
        paths = (Path(parent, name) for name in sorted(filter(_is_shown, names), key=_natural))
        found += [path for path in paths if path.suffix.lower() in suffixes]
    return found


def _is_shown(name: str) -> bool:
    return not name.startswith(".") and name not in _JUNK_FOLDERS


def _is_junk_file(name: str) -> bool:
    """What a shell pattern may sweep up along with the images."""
    return name.startswith("._") or name.lower() in (".ds_store", "thumbs.db", "desktop.ini")


def _natural(name: str) -> tuple[list[str | int], str]:
    parts = re.split(r"([0-9]+)", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name


def _refuse(error: OSError) -> None:
    raise ImageError(f"Cannot list {error.filename}: {error.strerror}.") from error
