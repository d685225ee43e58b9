"""The pictures made from each input: a marked copy, and a crop of each detection."""

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from detector.datasets.detections import Detections, outlines
from detector.errors import DetectorError
from detector.io.images.depth import PixelRange
from detector.io.images.files import read_image
from detector.io.outputs import free_path, output_paths, save_picture, with_ending
from detector.io.video.sources import Frame
from detector.model.model import Model
from detector.pipeline.inspection import Inspection
from detector.runtime.files import check_writable
from detector.visualisation.banner import add_banner
from detector.visualisation.drawing import crop

_LONGEST_FOLDER = 60  # letters, each of up to four bytes
_STAND_IN = (120, 640, 3)  # the shape of the blank that is marked in place of an unreadable image


@dataclass(frozen=True)
class Pictures:
    """Draws and saves the pictures of one input."""

    inspection: Inspection
    pixel_range: PixelRange | None
    marked: Path | None
    crop_folders: dict[str, Path]  # by label; empty if no crops are wanted
    crop_stem: Path  # inside each of them

    def save_image(self, image: np.ndarray, found: Detections, warning: str | None) -> None:
        """Write the crops and the marked copy of a still image of any depth, if they are wanted."""
        if self.marked or (self.crop_folders and len(found)):
            pixels = read_image(image, True, self.pixel_range)
            self.save_crops(pixels, found)
            if self.marked:
                count = self.inspection.count(found, warning=warning)
                save_picture(self.marked, self.inspection.draw(pixels, found, count))

    def save_failure(self, error: str) -> None:
        """Show that an image was not examined, so that no earlier PASS stays in its place."""
        if self.marked and self.inspection.expectations:
            save_picture(self.marked, add_banner(np.zeros(_STAND_IN, np.uint8), False, [error]))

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
    """The folders for the pictures of all inputs."""

    model: Model
    marked: Path | None
    crops: Path | None
    inspection: Inspection

    @property
    def given(self) -> list[Path]:
        return [folder for folder in (self.marked, self.crops) if folder]

    def plan(self, paths: Sequence[Path], watched: Path | None = None) -> dict[Path, Pictures]:
        """Choose the places of each input's pictures, and check that they can be written.

        The places are absolute, since a cluster's workers have working directories of their own.
        """
        for folder in self.given:
            check_writable(folder / "picture.png")
        labels = self.model.labels
        marked = output_paths(paths, self.marked.absolute(), watched=watched) if self.marked else {}
        folders, stems = {}, {}
        if crops := self.crops and self.crops.absolute():
            folders = {label: crops / name for label, name in _name_folders(labels).items()}
            _check_apart(paths, list(folders.values()))
            named = output_paths(paths, crops, ".crop", watched=watched)
            stems = {path: name.relative_to(crops).with_suffix("") for path, name in named.items()}
        shared = self.inspection, self.model.settings.pixel_range
        return {
            path: Pictures(*shared, marked.get(path), folders, stems.get(path, Path()))
            for path in paths
        }

    def plan_stream(self, name: str) -> Pictures:
        """Name a stream's pictures after the time too, since they cannot be made again."""
        place = re.sub(r"\W+", "-", name.rpartition("://")[2]).strip("-")
        [pictures] = self.plan([Path(f"{place}-{time.strftime('%Y%m%d-%H%M%S')}.mp4")]).values()
        return pictures


def _name_folders(labels: Sequence[str]) -> dict[str, str]:
    """Give each label a safe folder name of its own, whatever text it is."""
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
