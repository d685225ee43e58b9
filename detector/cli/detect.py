"""`detector detect`"""

import logging
import sys
from collections.abc import Iterable, Sequence
from enum import StrEnum, auto
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

import detector
from detector.cli import options
from detector.cli.exits import FAILED, SOME_SKIPPED
from detector.cli.messages import reporting, say
from detector.errors import SettingsError
from detector.runtime.cluster import cluster
from detector.runtime.threads import limit_threads

if TYPE_CHECKING:
    from detector.cli.batch.finding import Result

log = logging.getLogger(__name__)


class Format(StrEnum):
    TABLE = auto()
    CSV = auto()
    JSON = auto()
    COCO = auto()


def _folder(purpose: str) -> object:
    return Option(metavar="DIR", help=purpose)


def detect(
    model: options.ModelFile,
    inputs: Annotated[
        list[Path], Argument(metavar="INPUT", help="Images, videos, folders, or a COCO file.")
    ],
    style: Annotated[
        Format, Option("--format", case_sensitive=False, help="How to list the detections.")
    ] = Format.TABLE,
    threshold: options.Threshold = None,
    min_size: options.MinSize = None,
    max_size: options.MaxSize = None,
    exhaustive: options.Exhaustive = False,
    draw: Annotated[Path | None, _folder("Write a marked copy of each input.")] = None,
    save_crops: Annotated[Path | None, _folder("Write each detection as an image.")] = None,
    save_yolo: Annotated[
        Path | None, _folder("Write YOLO annotations; YOLO-OBB if the model knows angles.")
    ] = None,
    save_voc: Annotated[Path | None, _folder("Write Pascal VOC annotations.")] = None,
    annotations: Annotated[
        Path | None, Option(metavar="FILE.json", help="The COCO file whose ids --format coco uses.")
    ] = None,
    images: options.Images = None,
    jobs: options.Jobs = None,
    strict: options.Strict = False,
    scheduler: options.Scheduler = None,
    quiet: options.Quiet = False,
) -> None:
    """Find objects in images and videos."""
    from detector.cli.batch import listings
    from detector.cli.batch.finding import Batch, Finder
    from detector.cli.batch.saving import plan_pictures
    from detector.cli.batch.summary import advice_on_nothing, summary

    _refuse_swapped(model, inputs)
    if annotations and style != Format.COCO:
        raise SettingsError("--annotations gives the ids for --format coco. Add that, or drop it.")
    # Rows that scroll past on a terminal show the progress, and a bar would break into them.
    with reporting(quiet, bars=not sys.stdout.isatty()), cluster(scheduler), limit_threads(jobs):
        loaded = detector.load(model)
        loaded = loaded if threshold is None else loaded.with_threshold(threshold)
        paths, present, missing = _gather(
            inputs, images, strict, [out for out in (draw, save_crops) if out]
        )
        if style == Format.COCO or save_yolo or save_voc:
            _refuse_videos(paths)

        home = Path.cwd() if scheduler else Path()  # a worker has a working directory of its own
        marked, crops = (folder and home / folder for folder in (draw, save_crops))
        finder = Finder(loaded, min_size, max_size, exhaustive, home)
        batch = Batch(finder, plan_pictures(paths, loaded.labels, marked, crops, present), strict)
        results: Iterable[Result] = batch
        if save_yolo or save_voc:
            from detector.cli.batch.annotating import annotated

            results = annotated(results, paths, loaded.labels, save_yolo, save_voc)

        if style == Format.COCO:
            from detector.cli.batch.coco import find_ids

            source = annotations or next(filter(_is_coco, inputs), None)
            listings.print_json_list(find_ids(paths, loaded.model, source).results(results))
        elif style == Format.JSON:
            listings.print_records(results, paths)
        elif style == Format.CSV:
            listings.print_csv(results, paths, loaded.model)
        else:
            listings.print_aligned(results, paths, loaded.model)

    if skipped := missing + len(batch.skipped):
        say(f"Could not read {skipped} of {missing + len(paths)} files.")
    if batch.has_read_any and not quiet:
        if not batch.objects and min_size is None and max_size is None:
            say(advice_on_nothing(loaded.model))
        say(summary(batch, [draw, save_crops if batch.objects else None, save_yolo, save_voc]))
    if skipped:
        raise Exit(SOME_SKIPPED if batch.has_read_any else FAILED)


def _refuse_swapped(model: Path, inputs: Sequence[Path]) -> None:
    from zipfile import is_zipfile

    later = next((path for path in inputs if path.suffix.lower() == ".npz"), None)
    if later and model.suffix.lower() != ".npz" and not (model.is_file() and is_zipfile(model)):
        raise SettingsError(f"The model comes first: detector detect {later} {model}")


def _gather(
    inputs: Sequence[Path], images: Path | None, strict: bool, outputs: Sequence[Path]
) -> tuple[list[Path], list[Path], int]:
    """The files to look in, all those in the given folders, and how many are listed in vain."""
    from detector.data.folders import find_images

    paths: list[Path] = []
    present: list[Path] = []
    missing = 0
    for each in inputs:
        if _is_coco(each):
            from detector.cli.batch.annotating import listed_images

            listed, lost = listed_images(each, images, strict)
            paths, missing = paths + listed, missing + lost
        else:
            present += (found := find_images(each, videos=True))
            paths += _without_outputs(found, each, outputs)
    if not paths:
        raise SettingsError("None of the inputs is an image or a video. Check the paths.")
    return list(dict.fromkeys(paths)), present, missing


def _without_outputs(found: list[Path], searched: Path, outputs: Sequence[Path]) -> list[Path]:
    """Leave out what an earlier run wrote into subfolders of the folder that was searched."""
    for output in outputs:
        if output.is_dir() and searched.resolve() in (real := output.resolve()).parents:
            kept = [path for path in found if not path.parent.resolve().is_relative_to(real)]
            if 0 < len(kept) < len(found):  # a folder with all the images holds the inputs
                log.info("Not searching %s, which is an output folder.", output)
                found = kept
    return found


def _is_coco(path: Path) -> bool:
    return path.suffix.lower() == ".json" and path.is_file()


def _refuse_videos(paths: Sequence[Path]) -> None:
    from detector.data.video import is_video

    if video := next(filter(is_video, paths), None):
        raise SettingsError(
            f"{video} is a video, and COCO, YOLO and VOC describe still images. "
            "Leave it out, or use --format csv or json."
        )
