"""The pictures made from each input: a marked copy, and a crop of each detection."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from detector.data.detections import Detections, outlines
from detector.data.drawing import crop, draw
from detector.data.images import read_image, write_image
from detector.data.outputs import output_paths
from detector.errors import DetectorError
from detector.runtime.files import check_writable

_LONGEST_FOLDER = 60  # letters, each of up to four bytes


@dataclass(frozen=True)
class Pictures:
    """Where those of one input go."""

    labels: Sequence[str]
    marked: Path | None
    crop_folders: dict[str, Path]  # by label; empty if no crops are wanted
    crop_stem: Path  # inside each of them

    def mark(self, pixels: np.ndarray, found: Detections) -> np.ndarray:
        return draw(pixels, found, self.labels)

    def save_image(self, path: Path, found: Detections) -> None:
        if self.marked or (self.crop_folders and len(found)):
            pixels = read_image(path, colour=True)
            self.save_crops(pixels, found)
            if self.marked:
                write_image(self.marked, self.mark(pixels, found))

    def save_crops(self, pixels: np.ndarray, found: Detections, ending: str = "") -> None:
        if self.crop_folders:
            for rank, (box, label) in enumerate(zip(outlines(found), found.labels, strict=True), 1):
                path = self.crop_folders[label] / f"{self.crop_stem}_{rank}{ending}.png"
                write_image(path, crop(pixels, box))


def plan_pictures(
    paths: Sequence[Path],
    labels: Sequence[str],
    marked: Path | None,
    crops: Path | None,
    spared: Sequence[Path],
) -> dict[Path, Pictures]:
    """Places for the pictures of each input, checked to be writable and clear of the inputs."""
    marked_paths = output_paths(paths, marked, spared=spared) if marked else {}
    folders, stems = {}, {}
    if crops:
        folders = {label: crops / name for label, name in _folder_names(labels).items()}
        _check_apart([*paths, *spared], list(folders.values()))
        named = output_paths(paths, crops, ".crop")
        stems = {path: name.relative_to(crops).with_suffix("") for path, name in named.items()}
    for folder in filter(None, (marked, crops)):
        check_writable(folder / "picture.png")
    return {
        path: Pictures(labels, marked_paths.get(path), folders, stems.get(path, Path()))
        for path in paths
    }


def _folder_names(labels: Sequence[str]) -> dict[str, str]:
    """A label is any text, and must not lead out of the folder or into another label's."""
    names: dict[str, str] = {}
    for number, label in enumerate(labels):
        name = re.sub(r"[^\w+-]", "_", label)[:_LONGEST_FOLDER] or "_"
        is_taken = name.casefold() in map(str.casefold, names.values())
        names[label] = f"{name}.{number}" if is_taken else name
    return names


def _check_apart(paths: Sequence[Path], folders: Sequence[Path]) -> None:
    holders = {parent for path in paths for parent in path.resolve().parents}
    for folder in folders:
        if folder.resolve() in holders:
            raise DetectorError(f"{folder} holds inputs, which crops could replace. Give another.")
