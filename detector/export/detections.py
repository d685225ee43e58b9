"""Detections as annotation files, to be corrected in a labelling tool and trained on again."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

from detector.datasets.detections import Detections, outlines
from detector.datasets.sample import Sample
from detector.errors import DetectorError
from detector.export.files import save
from detector.export.voc import as_xml
from detector.export.yolo import as_rows, as_yaml
from detector.io.annotations.splits import is_held_out
from detector.io.outputs import output_paths
from detector.runtime.files import check_writable


class AnnotationWriter:
    """Writes a YOLO or Pascal VOC file for each of `images`, in subfolders that mirror theirs."""

    def __init__(
        self,
        folder: str | os.PathLike[str],
        kind: Literal["yolo", "voc"],
        images: Sequence[Path],
        labels: Sequence[str],
    ) -> None:
        self._is_yolo = kind == "yolo"
        self._labels = list(labels)
        suffix = ".txt" if self._is_yolo else ".xml"
        self._paths = output_paths(images, folder, suffix, reserved=["classes.txt"])
        lists = self._class_lists(Path(folder)) if self._is_yolo else {}
        for path in [*self._paths.values(), *lists]:
            if os.path.lexists(path) and not (path in lists and path.read_bytes() == lists[path]):
                raise DetectorError(
                    f"{path} exists, and may hold corrections. Remove it, or give a new folder."
                )
        check_writable(next(iter(self._paths.values()), Path(folder, "data.yaml")))
        for path, content in lists.items():
            save(path, content)

    def write(self, image: Path, size: tuple[int, int], found: Detections) -> None:
        """Save what was found in one image of this upright size, also if that is nothing."""
        # Labelling tools expect boxes inside the image.
        found = replace(found, boxes=found.boxes.clip(0, (*size, *size)))
        if self._is_yolo:
            numbers = [self._labels.index(label) for label in found.labels]
            save(self._paths[image], as_rows(size, outlines(found), numbers))
        else:
            sample = Sample(image, str(image), size, found.boxes, tuple(found.labels))
            save(self._paths[image], as_xml(image, sample))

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
