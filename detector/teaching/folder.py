"""The folder that is taught from. No image is opened before it is asked for."""

import os
from pathlib import Path

from detector.errors import ImageError
from detector.io.annotations import formats
from detector.io.folders import IMAGE_SUFFIXES, files_under
from detector.wording import encodable, printable


class Folder:
    def __init__(self, path: Path) -> None:
        if not path.is_dir():
            raise ImageError(f"There is no folder {path}. Give the folder of your images.")
        self.path = path.resolve()
        files = files_under(self.path, {*IMAGE_SUFFIXES, *formats.SUFFIXES})
        images = [file for file in files if file.suffix.lower() in IMAGE_SUFFIXES]
        if not images:
            raise ImageError(f"There are no images in {path} or its subfolders. Check the path.")
        self.may_hold_annotations = len(files) > len(images)
        start = len(self.path.as_posix().rstrip("/")) + 1  # `relative_to` is many times slower
        self._files = {encodable(file.as_posix()[start:]): file for file in images}
        self.names = list(self._files)

    def __contains__(self, name: str) -> bool:
        return name in self._files

    def file(self, name: str) -> Path:
        """Only of an image that was listed, and that lies inside."""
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
