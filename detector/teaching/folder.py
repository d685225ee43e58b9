"""The folder that is taught from. No image is opened before it is asked for."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from detector.errors import ImageError
from detector.io.annotations import formats
from detector.io.folders import IMAGE_SUFFIXES, files_under
from detector.io.images.files import image_size
from detector.io.stamps import Stamp, hash_file, stamp
from detector.teaching.marks import Photo
from detector.wording import encodable, printable


class Folder:
    """The files that a folder held at one time. `earlier` saves hashing the same files again."""

    def __init__(self, path: Path, earlier: "Folder | None" = None) -> None:
        if not path.is_dir():
            raise ImageError(f"There is no folder {path}. Give the folder of your images.")
        self.path = path.resolve()
        files = files_under(self.path, {*IMAGE_SUFFIXES, *formats.SUFFIXES})
        images = [file for file in files if file.suffix.lower() in IMAGE_SUFFIXES]
        if not images:
            raise ImageError(f"There are no images in {path} or its subfolders. Check the path.")
        self.documents = [file for file in files if file.suffix.lower() not in IMAGE_SUFFIXES]
        start = len(self.path.as_posix().rstrip("/")) + 1  # `relative_to` is many times slower
        self._files = {encodable(file.as_posix()[start:]): file for file in images}
        self._photos: dict[tuple[str, Stamp], Photo] = earlier._photos if earlier else {}
        self.names = list(self._files)

    def __contains__(self, name: str) -> bool:
        return name in self._files

    def file(self, name: str) -> Path:
        """Return the path of an image, if that was listed and lies inside the folder."""
        if name not in self._files:
            raise ImageError(f"There is no image {printable(name)} in {self.path}.")
        if "\\" in name or name != name.strip():
            raise ImageError(f"Annotations cannot refer to the name {name!r}. Rename the file.")
        if not Path(os.path.realpath(self._files[name])).is_relative_to(self.path):
            raise ImageError(f"{name} is a link out of the folder. Copy the image into it.")
        return self._files[name]

    def name_of(self, file: Path) -> str | None:
        real = Path(os.path.realpath(file.parent), file.name)
        name = real.relative_to(self.path).as_posix() if real.is_relative_to(self.path) else ""
        return name if name in self else None

    def identify(self, name: str) -> Photo:
        """Return what the file of that name holds now."""
        file = self.file(name)
        if (key := (name, stamp(file))) not in self._photos:
            size, sha256 = image_size(file), hash_file(file)
            if not (key[1] and sha256):
                raise ImageError(f"Cannot read {file}.")
            self._photos[key] = Photo(size, key[1][1], sha256)
        return self._photos[key]

    def try_to_identify(self, name: str) -> Photo | None:
        with suppress(ImageError):
            return self.identify(name)
        return None

    def find(self, photo: Photo) -> Iterator[str]:
        """Yield the names under which the folder holds a photograph."""
        names = self._by_length.get(photo.file_bytes, ())
        return (name for name in names if self.try_to_identify(name) == photo)

    @cached_property
    def _by_length(self) -> dict[int, list[str]]:
        names: dict[int, list[str]] = {}
        for name, file in self._files.items():
            with suppress(OSError):
                names.setdefault(file.stat().st_size, []).append(name)
        return names
