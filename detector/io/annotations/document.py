"""What a format is: a way to recognise its files, and a way to read one."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

import msgspec

from detector.errors import AnnotationError
from detector.io.annotations.entries import Listing
from detector.io.annotations.locating import folders_near
from detector.io.annotations.parsing import read_json, read_lines, read_xml

_TELLING_LINES = 5


@dataclass(frozen=True)
class Document:
    """A file that is parsed once, however many formats look at it."""

    path: Path
    root: Path  # of the set; a file of one image lies under it as the image does under its own
    near: Callable[[Path], list[Path]] = field(default_factory=lambda: cache(folders_near))

    @cached_property
    def lines(self) -> list[tuple[str, str]]:
        return read_lines(self.path)

    @cached_property
    def xml(self) -> Element:
        return read_xml(self.path)

    @property
    def keys(self) -> set[str]:
        """The keys of a JSON file's outermost object."""
        return self._json[0]

    @property
    def first(self) -> dict[str, Any]:
        """The first item in a JSON file's outermost list or object, if that item is an object."""
        return self._json[1]

    def begins_like(self, pattern: re.Pattern[str]) -> bool:
        """Tell whether one of the first lines of a text file matches."""
        with suppress(AnnotationError):  # such as a README in another encoding
            return any(pattern.match(line) for _, line in self.lines[:_TELLING_LINES])
        return False

    def image_names(self, written: Sequence[str] = ()) -> list[str]:
        """Return what its image may be called. Its own name ranks first: pairs get renamed."""
        own = self.path.relative_to(self.root).with_suffix("")
        stated = own.parent.joinpath(*written) if written else own
        names = [stated] if stated.stem == own.name else [own, stated]
        return [name.as_posix() for name in dict.fromkeys(names)]

    def image_folders(self) -> list[Path]:
        return list(dict.fromkeys([*self.near(self.root), *self.near(self.path.parent)]))

    @cached_property
    def _json(self) -> tuple[set[str], dict[str, Any]]:
        shape = dict[str, msgspec.Raw] | list[msgspec.Raw] | str | float | bool | None
        content = read_json(self.path, shape, "annotations")
        keys = set(content) if isinstance(content, dict) else set()
        items = content.values() if keys else content if isinstance(content, list) else ()
        with suppress(StopIteration, msgspec.DecodeError, RecursionError):
            return keys, msgspec.json.decode(next(iter(items)), type=dict[str, Any])
        return keys, {}


@dataclass(frozen=True)
class Format:
    name: str
    suffixes: tuple[str, ...]
    recognises: Callable[[Document], bool]
    read: Callable[[Document], Listing]
    is_per_image: bool = False  # a file for each image, or else one for the whole set
