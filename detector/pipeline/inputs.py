"""From paths and addresses to the files, the stream or the watched folder of a run."""

import logging
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, NamedTuple, Self

from detector.errors import ImageError, SettingsError
from detector.io.folders import find_images, is_media, is_video, may_be_media, walk_files
from detector.io.images.files import count_pages, read_header
from detector.io.outputs import is_output
from detector.io.video.sources import is_stream, without_credentials
from detector.wording import counted, first_few

log = logging.getLogger(__name__)

Sources = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]

_NEVER_PAGED = (".jpg", ".jpeg", ".bmp")  # not opening these saves time in a large folder


class InputFile(NamedTuple):
    path: Path
    kind: Literal["image", "pages", "video"]  # pages are a TIFF's, or the frames of an animation
    content: bytes | None = None  # a copy, to be read in place of the file

    @classmethod
    def identify(cls, path: Path, content: bytes | None = None) -> Self:
        if is_video(path):
            return cls(path, "video")
        has_pages = path.suffix.lower() not in _NEVER_PAGED and _has_pages(content or path)
        return cls(path, "pages" if has_pages else "image", content)


@dataclass(frozen=True)
class Inputs:
    files: list[InputFile] = field(default_factory=list)
    folders: list[Path] = field(default_factory=list)  # those that were searched
    coco_files: list[Path] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)  # listed by a COCO file, but unreadable
    left_out: list[Path] = field(default_factory=list)
    stream: str | None = None
    watched: Path | None = None

    @property
    def paths(self) -> list[Path]:
        return [each.path for each in self.files]

    @property
    def is_live(self) -> bool:
        return bool(self.stream or self.watched)

    @property
    def has_frames(self) -> bool:
        return self.is_live or any(each.kind != "image" for each in self.files)

    @property
    def names(self) -> list[str]:
        """The names that results will have, as far as they are known beforehand."""
        if self.stream:
            return [without_credentials(self.stream)]
        return [*map(str, self.paths), *self.missing]

    def as_still_images(self) -> "Inputs":
        """Keep only the first page of each file, for the annotation formats. Refuse video."""
        video = next((each.path for each in self.files if each.kind == "video"), None)
        if video or self.is_live:
            raise SettingsError(
                f"{f'{video} is a video' if video else 'The input is live'}, and COCO, YOLO and "
                "VOC describe a set of still images. Leave it out, or use --format csv or json."
            )
        if paged := first_few([each.path for each in self.files if each.kind == "pages"]):
            log.warning(
                "COCO, YOLO and VOC have no pages, so all but the first are left out of %s.", paged
            )
        return replace(self, files=[InputFile(path, "image") for path in self.paths])

    def refuse_still_images(self, option: str) -> None:
        if still := self.watched or next((f.path for f in self.files if f.kind == "image"), None):
            raise SettingsError(
                f"{option} counts the objects of a video or a stream, and {still} is neither. "
                "To count in part of an image, give --region."
            )


def find_inputs(
    sources: Sources, images: Path | None, strict: bool, outputs: Sequence[Path], watch: bool
) -> Inputs:
    """Search folders and read COCO files. `outputs` are the folders that the run will draw in."""
    given = (
        list(sources)
        if isinstance(sources, Iterable) and not isinstance(sources, str)
        else [sources]
    )
    if not given or not all(isinstance(each, str | os.PathLike) for each in given):
        raise SettingsError("Give the inputs as a path or an address, or as a list of paths.")
    if watch or any(map(is_stream, given)):
        return _find_live_input([os.fspath(each) for each in given], outputs, watch)
    inputs, paths = Inputs(), []
    others: list[Path] = []
    for path in map(Path, given):
        if path.suffix.lower() == ".json" and path.is_file():
            inputs.coco_files.append(path)
            paths += _list_coco_images(path, images, strict, inputs.missing)
        elif path.is_dir():
            inputs.folders.append(path)
            media = _search_folder(path, others)
            paths += _drop_drawings(media, path, outputs, inputs.left_out)
        else:
            paths += find_images(path)
    if not (unique := dict.fromkeys(paths)):
        raise SettingsError("None of the inputs is an image or a video. Check the paths.")
    others = [path for path in others if path not in unique]
    warn_of_other_files(others)
    return replace(
        inputs, files=list(map(InputFile.identify, unique)), left_out=inputs.left_out + others
    )


def warn_of_other_files(paths: Sequence[Path]) -> None:
    if paths:
        files = counted(len(paths), "file")
        log.warning("Left out %s of no known image or video format: %s", files, first_few(paths))


def _search_folder(folder: Path, others: list[Path]) -> list[Path]:
    """Return the images and videos under a folder, and add its other files to `others`."""
    media: list[Path] = []
    for path in walk_files(folder):
        if may_be_media(Path(path.name)):
            (media if is_media(path) else others).append(path)
    if not media:
        raise ImageError(f"There are no images in {folder} or its subfolders. Check the path.")
    return media


def _drop_drawings(
    found: list[Path], searched: Path, outputs: Sequence[Path], left_out: list[Path]
) -> list[Path]:
    """Move to `left_out` what earlier runs drew in subfolders of the folder that was searched."""
    inner = [each for each in outputs if searched.resolve() in each.resolve().parents]
    drawn = dict.fromkeys(path for path in found if is_output(path, inner))
    if len(drawn) in (0, len(found)):  # if there is nothing else, they are the inputs
        return found
    log.info("Left out what an earlier run drew: %s", first_few(drawn))
    left_out += drawn
    return [path for path in found if path not in drawn]


def _list_coco_images(
    file: Path, images: Path | None, strict: bool, missing: list[str]
) -> list[Path]:
    """Return the images of every split, and add the names of unreadable ones to `missing`."""
    from detector.datasets.assembly import assemble
    from detector.io.annotations.recognising import find_splits
    from detector.io.annotations.splits import WHOLE, read_part

    parts, paths = find_splits(file, images, None), []
    for name in [WHOLE] if WHOLE in parts else parts:
        listing = read_part(parts, name)
        try:
            dataset = assemble(listing, images, strict)
        except ImageError as error:  # none of this split's images can be used
            if strict or len(parts) == 1:
                raise
            log.warning("%s", error)
            missing += [entry.names[0] for entry in listing.entries]
        else:
            paths += [Path(sample.name) for sample in dataset.samples]
            missing += dataset.skipped
    return paths


def _has_pages(source: Path | bytes) -> bool:
    try:
        return count_pages(source) > 1
    except ImageError:  # reading it will give the pages that it has, and then say why
        with suppress(ImageError):
            return bool(read_header(source))
        return False


def _find_live_input(given: Sequence[str], outputs: Sequence[Path], watch: bool) -> Inputs:
    if len(given) > 1:
        raise SettingsError(
            "A camera, a stream or a watched folder must be the only input. Run a command for each."
        )
    if not watch:
        return Inputs(stream=given[0])
    if is_stream(given[0]) or not (folder := Path(given[0])).is_dir():
        raise SettingsError(
            f"--watch needs a folder, which {without_credentials(given[0])} is not."
        )
    for output in outputs:
        if folder.resolve().is_relative_to(output.resolve()):
            raise SettingsError(f"{output} holds the watched folder. Put the pictures elsewhere.")
    return Inputs(watched=folder)
