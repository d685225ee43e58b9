"""`detector detect`"""

import sys
from contextlib import nullcontext
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

import detector
from detector.cli import formats, options
from detector.cli.messages import reporting, say
from detector.cli.signals import stop_on_signal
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
    every: options.Every = 1,
    pixel_size: options.PixelSize = None,
    watch: options.Watch = False,
    threshold: options.Threshold = None,
    min_size: options.MinSize = None,
    max_size: options.MaxSize = None,
    scale: options.Scale = "auto",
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
    from detector.cli.rows import detection_columns, detection_rows
    from detector.cli.summary import explain_no_detections, report_failures, summarise

    options.refuse_swapped("detect", model, inputs)
    if annotations and style != "coco":
        raise SettingsError("--annotations gives the ids for --format coco. Add that, or drop it.")
    # Rows that scroll past on a terminal show the progress, and a bar would break into them.
    with reporting(quiet, bars=not sys.stdout.isatty()), cluster(scheduler), limit_threads(jobs):
        loaded = detector.load(model)
        run = detector.DetectionRun(
            loaded if threshold is None else loaded.with_threshold(threshold),
            inputs,
            watch=watch,
            images=images,
            region=region,
            pixel_size=pixel_size,
            every=every,
            min_size=min_size,
            max_size=max_size,
            scale=scale,
            exhaustive=exhaustive,
            track=track,
            stills=style == "coco",
            draw=draw,
            save_crops=save_crops,
            save_yolo=save_yolo,
            save_voc=save_voc,
            strict=strict,
            processes=True,
        )
        is_live = run.inputs.is_live
        with stop_on_signal(run.stop) if is_live else nullcontext(), run:
            if style == "coco":
                formats.write(formats.Format.JSON, (), detector.coco_results(run, annotations))
            else:
                columns = detection_columns(run)
                formats.write(formats.choose(style, is_live), columns, detection_rows(run, columns))

    status, objects = report_failures(run.tally), run.tally.objects
    if run.tally.kinds and not quiet:
        if not (objects or min_size or max_size or run.tally.warned) and scale == "auto":
            say(explain_no_detections(run.detector.model))
        written = [draw, save_crops if objects else None, save_yolo, save_voc]
        say(summarise(run.tally, objects, written))
    raise Exit(status)
