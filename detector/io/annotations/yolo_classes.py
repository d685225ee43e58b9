"""What the class numbers of YOLO stand for: the names in data.yaml, classes.txt and their like."""

import logging
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import msgspec

from detector.errors import AnnotationError
from detector.io.annotations.locating import child_named, parent_of
from detector.io.annotations.parsing import read_json, read_text, read_yaml
from detector.io.annotations.values import label_text

log = logging.getLogger(__name__)

YAML_NAMES = ("data.yaml", "data.yml", "dataset.yaml", "dataset.yml")
CLASS_LISTS = ("classes.txt", "classes.names", "obj.names", "_darknet.labels")


class _Category(msgspec.Struct):
    id: int
    name: str | int | None = None


class _Notes(msgspec.Struct):
    categories: list[_Category]


@dataclass(frozen=True)
class Classes:
    names: dict[int, str] | None  # None if nothing names them; a blank line's name is empty
    source: Path | None = None
    has_keypoints: bool = False

    @classmethod
    def from_settings(cls, settings: dict[str, Any], path: Path) -> Self:
        names = settings.get("names")
        if not names:
            return cls(None, path, "kpt_shape" in settings)
        if isinstance(names, list):
            names = {str(index): name for index, name in enumerate(names)}
        if not isinstance(names, dict) or not all(
            re.fullmatch("[0-9]{1,9}", key) and isinstance(name, str) for key, name in names.items()
        ):
            raise AnnotationError(f"{path}: write `names` as a list, such as [cat, dog].")
        labels = {int(key): label_text(name) for key, name in names.items()}
        return cls(dict(sorted(labels.items())), path, "kpt_shape" in settings)

    @classmethod
    def from_list(cls, path: Path) -> Self:
        """Read a name from each line. Label Studio's notes.json may give them other numbers."""
        lines = [label_text(line) for line in read_text(path).strip().splitlines()]
        lines = [line for line in lines if not line.startswith("# ")]
        categories = _read_notes(path.parent)
        ids = [each.id for each in categories]
        if ids == list(range(len(ids))) or len(ids) != len(lines):
            return cls(dict(enumerate(lines)), path)
        notes, names = path.with_name("notes.json"), [label_text(each.name) for each in categories]
        if sorted(names) != sorted(lines):  # renamed since
            names = lines
        if len(set(ids)) < len(ids):
            log.warning("%s gives two labels one id, so they become one.", notes)
        return cls(dict(sorted(zip(ids, names, strict=True))), notes)

    @classmethod
    def near(cls, folder: Path) -> Self:
        """Read a data.yaml or a list of classes in this folder or the two above it."""
        above = parent_of(folder)
        for place in (folder, above, parent_of(above)):
            if file := child_named(place, *YAML_NAMES):
                return cls.from_settings(read_settings(file), file)
            if file := _find_list(place):
                return cls.from_list(file)
        return cls(None)

    def in_folder(self, folder: Path) -> Self:
        """Apply the classes.txt that labelImg writes beside its label files, in any order."""
        file = child_named(folder, "classes.txt")
        if not file or not (listed := self.from_list(file)).names or listed.source == self.source:
            return self
        own, theirs = self.names or {}, listed.names
        if all(theirs.get(index, name) == name for index, name in own.items()):
            return replace(self, names=theirs | own, source=listed.source)
        # With no name in common, one file is a renaming of the other, and no label is swapped.
        is_reordered = not set(own.values()).isdisjoint(theirs.values())
        chosen = replace(self, names=theirs, source=listed.source) if is_reordered else self
        log.warning(
            "%s and %s name the classes differently. Going by %s; if that is the stale one, "
            "correct it.",
            *(self.source, listed.source, chosen.source),
        )
        return chosen

    def for_numbers(self, used: Collection[int]) -> Self:
        """Count blank lines as classes, as labelImg and darknet do, unless a row uses one."""
        if self.names is None:
            where = f"{self.source} has no `names`" if self.source else "There is no classes.txt"
            log.warning("%s, so labels are numbers.", where)
        if not (blank := [index for index, name in (self.names or {}).items() if not name]):
            return self
        if set(blank).isdisjoint(used):
            log.warning("%s has a blank line, which counts as class %d.", self.source, blank[0])
            return self
        log.warning("%s has blank lines, which are not counted as classes.", self.source)
        return replace(self, names=dict(enumerate(filter(None, (self.names or {}).values()))))

    def label(self, index: int) -> str | None:
        return str(index) if self.names is None else self.names.get(index)

    def ids(self) -> dict[str, int]:
        return {name: index for index, name in (self.names or {}).items() if name}


def read_settings(path: Path) -> dict[str, Any]:
    settings = read_yaml(path)
    if not isinstance(settings, dict):
        raise AnnotationError(f"{path} is not a YOLO data.yaml: it needs `names:` and `train:`.")
    return {key.strip().lower(): value for key, value in settings.items()}


def _read_notes(folder: Path) -> list[_Category]:
    with suppress(AnnotationError):  # there are none, or they are some other program's notes
        return read_json(folder / "notes.json", _Notes, "Label Studio's notes").categories
    return []


def _find_list(folder: Path) -> Path | None:
    others = sorted(folder.glob("*.names"))
    return child_named(folder, *CLASS_LISTS) or (others[0] if len(others) == 1 else None)
