"""Detections as annotation files, to be corrected in a labelling tool and trained on again."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

from detector.data.annotations import voc, yolo_labels
from detector.data.detections import Detections
from detector.data.outputs import output_paths
from detector.errors import DetectorError
from detector.runtime.files import check_writable, replacing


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
            _save(path, content)

    def write(self, image: Path, size: tuple[int, int], found: Detections) -> None:
        """Save what was found in one image of this upright size, also if that is nothing."""
        # Labelling tools expect boxes inside the image.
        found = replace(found, boxes=found.boxes.clip(0, (*size, *size)))
        if self._is_yolo:
            _save(self._paths[image], yolo_labels.as_rows(size, found, self._labels))
        else:
            _save(self._paths[image], voc.as_xml(image, size, found))

    def _class_lists(self, folder: Path) -> dict[Path, bytes]:
        """labelImg looks for classes.txt beside each label file."""
        names = "".join(f"{label}\n" for label in self._labels).encode()
        lists = {path.with_name("classes.txt"): names for path in self._paths.values()}
        return lists | {folder / "data.yaml": yolo_labels.as_yaml(self._labels)}


def _save(path: Path, content: bytes) -> None:
    with replacing(path) as stream:
        stream.write(content)
