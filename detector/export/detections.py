"""Detections as annotation files, to be corrected in a labelling tool and trained on again."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Literal

from detector.datasets.detections import Detections, outlines
from detector.datasets.sample import Sample
from detector.errors import DetectorError
from detector.export.files import save
from detector.export.staging import staged_folder
from detector.export.voc import as_xml
from detector.export.yolo import as_rows, as_yaml
from detector.io.annotations.splits import is_held_out
from detector.io.outputs import output_paths
from detector.runtime.files import check_writable

Save = Callable[[Path, tuple[int, int], Detections], None]


class AnnotationWriter:
    """Writes a YOLO or Pascal VOC file for each of `images`, in subfolders that mirror theirs.

    `searched` are the folders in which the images were found. Only `with_angles` are
    rotated boxes written as YOLO-OBB.
    """

    def __init__(
        self,
        folder: Path,
        kind: Literal["yolo", "voc"],
        images: Sequence[Path],
        labels: Sequence[str],
        searched: Sequence[Path] = (),
        with_angles: bool = True,
    ) -> None:
        self._folder, self._is_yolo, self._labels = folder, kind == "yolo", list(labels)
        self._with_angles = with_angles
        suffix, roots = ".txt" if self._is_yolo else ".xml", _find_roots(folder, images, searched)
        self._paths = output_paths(images, folder, suffix, ["classes.txt"], roots)
        self._lists = lists = self._class_lists(folder) if self._is_yolo else {}
        for path in [*self._paths.values(), *lists]:
            if os.path.lexists(path) and not (path in lists and path.read_bytes() == lists[path]):
                raise DetectorError(
                    f"{path} exists, and may hold corrections. Remove it, or give a new folder."
                )
        check_writable(folder / "data.yaml")

    @contextmanager
    def stage(self) -> Iterator[Save]:
        """Yield a function that saves what was found in an image of a given upright size.

        The files appear together, and only if the block ends normally.
        """
        with staged_folder(self._folder) as stage:
            for path, content in self._lists.items():
                save(stage / path.relative_to(self._folder), content)
            yield lambda image, size, found: save(
                stage / self._paths[image].relative_to(self._folder),
                self._encode(image, size, found),
            )

    def _encode(self, image: Path, size: tuple[int, int], found: Detections) -> bytes:
        # Labelling tools expect boxes inside the image.
        found = replace(found, boxes=found.boxes.clip(0, (*size, *size)))
        if self._is_yolo:
            boxes = outlines(found) if self._with_angles else found.boxes
            return as_rows(size, boxes, [self._labels.index(n) for n in found.labels])
        return as_xml(image, Sample(image, str(image), size, found.boxes, tuple(found.labels)))

    def _class_lists(self, folder: Path) -> dict[Path, bytes]:
        """labelImg looks for classes.txt beside each label file."""
        names = "".join(f"{label}\n" for label in self._labels).encode()
        lists = {path.with_name("classes.txt"): names for path in self._paths.values()}
        return lists | {folder / "data.yaml": as_yaml(self._labels, self._splits(folder))}

    def _splits(self, folder: Path) -> dict[str, str]:
        """YOLO finds a label file beside its image, or in the `labels` twin of `images`."""
        real = folder.resolve()
        root = Path("../images" * (real.name == "labels" and real.with_name("images").is_dir()))
        tops = dict.fromkeys(path.relative_to(folder).parts[0] for path in self._paths.values())
        if any(map(is_held_out, tops)) and not any(top.endswith(".txt") for top in tops):
            return {top: (root / top).as_posix() for top in tops}
        return {"train": root.as_posix()}


def _find_roots(folder: Path, images: Sequence[Path], searched: Sequence[Path]) -> Sequence[Path]:
    """Return the folders whose layout to mirror, so that each file pairs with its image."""
    name, parents = folder.resolve().name, {image.absolute().parent for image in images}
    twin = folder.absolute().parent / "images"
    if name == "labels" and all(parent.is_relative_to(twin) for parent in parents):
        return [twin]
    is_named_alike = Path(os.path.commonpath(parents)).name == name  # as is labels/train
    return [] if is_named_alike else searched
