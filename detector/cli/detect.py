"""`detector detect`"""

import sys
from collections.abc import Iterable
from contextlib import closing
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

import detector
from detector.cli import formats, options
from detector.cli.messages import reporting, say
from detector.cli.signals import stopping
from detector.errors import SettingsError
from detector.runtime.cluster import cluster
from detector.runtime.threads import limit_threads

# `coco` is JSON with records of its own, which only `detect` has.
Format = StrEnum("Format", [*formats.Format, "coco"])  # type: ignore[misc]


def _folder(purpose: str) -> object:
    return Option(metavar="DIR", help=purpose)


def detect(
    model: options.ModelFile,
    inputs: options.Inputs,
    style: Annotated[Format | None, options.FORMAT] = None,
    region: options.Region = None,
    track: Annotated[
        bool, Option("--track", help="In video, give each object an identity, and the time.")
    ] = False,
    watch: options.Watch = False,
    threshold: options.Threshold = None,
    min_size: options.MinSize = None,
    max_size: options.MaxSize = None,
    exhaustive: options.Exhaustive = False,
    draw: options.Draw = None,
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
    """Find objects in images, videos and live input."""
    from detector.cli.batch.detections import columns_for, records
    from detector.cli.batch.finder import Finder
    from detector.cli.batch.finding import Batch, Result
    from detector.cli.batch.inputs import gather, is_coco, refuse_swapped
    from detector.cli.batch.saving import PictureFolders
    from detector.cli.batch.summary import advice_on_nothing, report_failures, summary
    from detector.geometry.regions import Region

    refuse_swapped("detect", model, inputs)
    if annotations and style != "coco":
        raise SettingsError("--annotations gives the ids for --format coco. Add that, or drop it.")
    area = None if region is None else Region.of(region)
    # Rows that scroll past on a terminal show the progress, and a bar would break into them.
    with reporting(quiet, bars=not sys.stdout.isatty()), cluster(scheduler), limit_threads(jobs):
        loaded = detector.load(model)
        loaded = loaded if threshold is None else loaded.with_threshold(threshold)
        sources = gather(inputs, images, strict, [out for out in (draw, save_crops) if out], watch)
        if style == "coco" or save_yolo or save_voc:
            sources = sources.as_still_images()
        if track and not sources.has_frames:
            raise SettingsError("--track follows objects through a video, and no input is one.")

        home = Path.cwd() if scheduler else Path()  # a worker has a working directory of its own
        finder = Finder(loaded, home, min_size, max_size, area, exhaustive=exhaustive)
        marked, crops = (folder and home / folder for folder in (draw, save_crops))
        folders = PictureFolders(loaded.model, marked, crops, (area,))
        with (
            stopping(sources.is_live) as stop,
            closing(Batch(finder, sources, folders, strict, track, stop)) as batch,
        ):
            results: Iterable[Result] = batch
            if save_yolo or save_voc:
                from detector.cli.batch.annotating import annotated

                results = annotated(results, sources.paths, loaded.labels, save_yolo, save_voc)
            if style == "coco":
                from detector.cli.batch.coco import find_ids

                source = annotations or next(filter(is_coco, map(Path, inputs)), None)
                ids = find_ids(sources.paths, loaded.model, source)
                formats.write(formats.Format.JSON, (), ids.results(results))
            else:
                columns = columns_for(sources, loaded.model, track)
                formats.write(sources.format(style), columns, records(results, columns))

    status = report_failures(batch)
    if batch.read and not quiet:
        if not batch.objects and min_size is None and max_size is None:
            say(advice_on_nothing(loaded.model))
        written = [draw, save_crops if batch.objects else None, save_yolo, save_voc]
        say(summary(batch, batch.objects, written))
    raise Exit(status)
