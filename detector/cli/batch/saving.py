"""The pictures made from each input: a marked copy, and a crop of each detection."""

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from detector.datasets.detections import Detections, draw, outlines
from detector.errors import DetectorError
from detector.geometry.regions import Line, Region
from detector.io.images.depth import PixelRange
from detector.io.images.files import read_image
from detector.io.outputs import free_path, output_paths, save_picture, with_ending
from detector.io.video.sources import Frame
from detector.model.model import Model
from detector.runtime.files import check_writable
from detector.visualisation.drawing import crop

_LONGEST_FOLDER = 60  # letters, each of up to four bytes
_YELLOW = (255, 230, 0)

Shapes = Sequence[Region | Line | None]


@dataclass(frozen=True)
class Pictures:
    """Where those of one input go."""

    labels: Sequence[str]
    pixel_range: PixelRange | None
    shapes: Shapes  # drawn on the marked copy
    marked: Path | None
    crop_folders: dict[str, Path]  # by label; empty if no crops are wanted
    crop_stem: Path  # inside each of them

    def mark(self, pixels: np.ndarray, found: Detections) -> np.ndarray:
        picture = draw(pixels, found, self.labels)
        lines = [np.rint(each.points).astype(np.int32) for each in self.shapes if each]
        cv2.polylines(picture, lines, True, _YELLOW, max(1, len(picture) // 300), cv2.LINE_AA)
        return picture

    def pixels_for(self, path: Path, found: Detections) -> np.ndarray | None:
        """The image, if any picture is to be made from it."""
        is_needed = self.marked or (self.crop_folders and len(found))
        return read_image(path, True, self.pixel_range) if is_needed else None

    def save_image(self, pixels: np.ndarray, found: Detections) -> None:
        self.save_crops(pixels, found)
        if self.marked:
            save_picture(self.marked, self.mark(pixels, found))

    def save_page(self, page: Frame) -> None:
        assert self.marked
        ending = f".frame{page.number}{self.marked.suffix}"
        save_picture(free_path(with_ending(self.marked.with_suffix(""), ending)), page.pixels)

    def save_crops(self, pixels: np.ndarray, found: Detections, ending: str = "") -> None:
        if self.crop_folders:
            for rank, (box, label) in enumerate(zip(outlines(found), found.labels, strict=True), 1):
                stem = self.crop_folders[label] / self.crop_stem
                save_picture(
                    free_path(with_ending(stem, f"_{rank}{ending}.png")), crop(pixels, box)
                )


@dataclass(frozen=True)
class PictureFolders:
    """Where those of all inputs go."""

    model: Model
    marked: Path | None
    crops: Path | None
    shapes: Shapes

    @property
    def given(self) -> list[Path]:
        return [folder for folder in (self.marked, self.crops) if folder]

    def plan(
        self, paths: Sequence[Path], spared: Sequence[Path] = (), root: Path | None = None
    ) -> dict[Path, Pictures]:
        """Places for the pictures of each input, checked to be writable and clear of the inputs."""
        labels, crops = self.model.labels, self.crops
        marked = output_paths(paths, self.marked, spared=spared, root=root) if self.marked else {}
        folders, stems = {}, {}
        if crops:
            folders = {label: crops / name for label, name in _folder_names(labels).items()}
            _check_apart([*paths, *spared], list(folders.values()))
            named = output_paths(paths, crops, ".crop", root=root)
            stems = {path: name.relative_to(crops).with_suffix("") for path, name in named.items()}
        for folder in self.given:
            check_writable(folder / "picture.png")
        shared = labels, self.model.settings.pixel_range, self.shapes
        return {
            path: Pictures(*shared, marked.get(path), folders, stems.get(path, Path()))
            for path in paths
        }

    def for_stream(self, name: str) -> Pictures:
        """Named after the time too, since what was live cannot be marked again."""
        place = re.sub(r"\W+", "-", name.rpartition("://")[2]).strip("-")
        [pictures] = self.plan([Path(f"{place}-{time.strftime('%Y%m%d-%H%M%S')}.mp4")]).values()
        return pictures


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
