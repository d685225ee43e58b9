"""From the INPUT arguments to files, a stream or a watched folder."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from zipfile import is_zipfile

from detector.cli.formats import Format
from detector.errors import ImageError, SettingsError
from detector.io.folders import find_images
from detector.io.images.files import count_pages, read_header
from detector.io.video.sources import is_stream, is_video, without_credentials
from detector.wording import first_few

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Inputs:
    paths: list[Path] = field(default_factory=list)
    present: list[Path] = field(default_factory=list)  # all the files in the folders given
    missing: list[str] = field(default_factory=list)  # listed by a COCO file, in vain
    paged: frozenset[Path] = frozenset()  # the TIFFs whose pages are taken as frames
    stream: str | None = None
    watched: Path | None = None

    @property
    def is_live(self) -> bool:
        return bool(self.stream or self.watched)

    @property
    def has_frames(self) -> bool:
        return self.is_live or bool(self.paged) or any(map(is_video, self.paths))

    @property
    def names(self) -> list[str]:
        """Those that are known beforehand, as results give them."""
        if self.stream:
            return [without_credentials(self.stream)]
        return [*map(str, self.paths), *self.missing]

    def format(self, asked: str | None) -> str:
        """The one to list in. Live input would never close a JSON list."""
        if self.is_live and asked in (None, Format.JSON):
            return Format.JSONL
        return asked or Format.TABLE

    def as_still_images(self) -> "Inputs":
        """For the annotation formats, which know no frames."""
        video = next(filter(is_video, self.paths), None)
        if video or self.is_live:
            raise SettingsError(
                f"{f'{video} is a video' if video else 'The input is live'}, and COCO, YOLO and "
                "VOC describe a set of still images. Leave it out, or use --format csv or json."
            )
        if paged := first_few([path for path in self.paths if path in self.paged]):
            log.warning(
                "COCO, YOLO and VOC have no pages, so all but the first are left out of %s.", paged
            )
        return replace(self, paged=frozenset())

    def refuse_still_images(self) -> None:
        stills = (path for path in self.paths if not (is_video(path) or path in self.paged))
        if still := self.watched or next(stills, None):
            raise SettingsError(
                f"--line counts what moves in a video or a stream, and {still} is neither. "
                "To count in part of an image, give --region."
            )


def gather(
    given: Sequence[str], images: Path | None, strict: bool, outputs: Sequence[Path], watch: bool
) -> Inputs:
    if watch or any(map(is_stream, given)):
        return _live(given, outputs, watch)
    paths: list[Path] = []
    present: list[Path] = []
    missing: list[str] = []
    for each in map(Path, given):
        if is_coco(each):
            from detector.datasets.annotations import read_annotations

            listed = read_annotations(each, images=images, strict=strict)
            paths += [Path(sample.name) for sample in listed.samples]
            missing += listed.skipped
        else:
            present += (found := find_images(each, videos=True))
            paths += _without_outputs(found, each, outputs)
    if not paths:
        raise SettingsError("None of the inputs is an image or a video. Check the paths.")
    return Inputs(list(dict.fromkeys(paths)), present, missing, frozenset(filter(has_pages, paths)))


def is_coco(path: Path) -> bool:
    return path.suffix.lower() == ".json" and path.is_file()


def has_pages(path: Path) -> bool:
    try:
        return path.suffix.lower() in (".tif", ".tiff") and count_pages(path) > 1
    except ImageError:  # reading it will give the pages that it has, and then say why
        with suppress(ImageError):
            return bool(read_header(path))
        return False


def refuse_swapped(command: str, model: Path, given: Sequence[str]) -> None:
    later = next((each for each in given if each.lower().endswith(".npz")), None)
    is_model = model.suffix.lower() == ".npz" or (model.is_file() and is_zipfile(model))
    if is_stream(model) or (later and not is_model):
        first = "ADDRESS" if is_stream(model) else model
        raise SettingsError(f"The model comes first: detector {command} {later or 'MODEL'} {first}")


def _live(given: Sequence[str], outputs: Sequence[Path], watch: bool) -> Inputs:
    if len(given) > 1:
        raise SettingsError(
            "A camera, a stream or a watched folder must be the only input. Run a command for each."
        )
    if not watch:
        return Inputs(stream=given[0])
    if is_stream(given[0]) or not (folder := Path(given[0])).is_dir():
        raise SettingsError(f"--watch needs a folder, and {without_credentials(given[0])} is none.")
    for output in outputs:
        if folder.resolve().is_relative_to(output.resolve()):
            raise SettingsError(f"{output} holds the watched folder. Give the pictures another.")
    return Inputs(watched=folder)


def _without_outputs(found: list[Path], searched: Path, outputs: Sequence[Path]) -> list[Path]:
    """Leave out what an earlier run wrote into subfolders of the folder that was searched."""
    for output in outputs:
        if output.is_dir() and searched.resolve() in (real := output.resolve()).parents:
            kept = [path for path in found if not path.parent.resolve().is_relative_to(real)]
            if 0 < len(kept) < len(found):  # a folder with all the images holds the inputs
                log.info("Not searching %s, which is an output folder.", output)
                found = kept
    return found
