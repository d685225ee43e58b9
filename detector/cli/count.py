"""`detector count`"""

import sys
from contextlib import nullcontext
from typing import Annotated

from typer import Exit, Option

import detector
from detector.cli import formats, options
from detector.cli.exits import UNEXPECTED_COUNT
from detector.cli.messages import reporting, say
from detector.cli.signals import stop_on_signal
from detector.runtime.cluster import cluster
from detector.runtime.threads import limit_threads


def count(
    model: options.ModelFile,
    inputs: options.Inputs,
    region: options.Region = None,
    line: Annotated[
        list[str] | None,
        Option(
            metavar="[NAME=]X1,Y1,X2,Y2",
            help="In video, count the objects that cross this line. Repeat for more.",
        ),
    ] = None,
    distinct: Annotated[
        bool, Option("--distinct", help="In video, count the different objects, without a line.")
    ] = False,
    expect: Annotated[
        list[str] | None,
        Option(
            metavar="[NAME:]LABEL=N|LOW-HIGH",
            help="Fail an input with another count, and exit with 4. NAME is a region's or a "
            "line's. Repeat for more labels.",
        ),
    ] = None,
    only: Annotated[
        bool, Option("--only", help="Expect none of any label that --expect does not name.")
    ] = False,
    every: options.Every = 1,
    pixel_size: options.PixelSize = None,
    style: Annotated[formats.Format | None, options.FORMAT] = None,
    watch: options.Watch = False,
    threshold: options.Threshold = None,
    min_size: options.MinSize = None,
    max_size: options.MaxSize = None,
    scale: options.Scale = "auto",
    draw: options.Draw = None,
    images: options.Images = None,
    jobs: options.Jobs = None,
    strict: options.Strict = False,
    scheduler: options.Scheduler = None,
    quiet: options.Quiet = False,
) -> None:
    """Count the objects in each image or video, and pass or fail it."""
    from detector.cli.rows import count_columns, count_rows
    from detector.cli.summary import report_failures, summarise

    options.refuse_swapped("count", model, inputs)
    with reporting(quiet, bars=not sys.stdout.isatty()), cluster(scheduler), limit_threads(jobs):
        loaded = detector.load(model)
        counting = detector.CountingRun(
            loaded if threshold is None else loaded.with_threshold(threshold),
            inputs,
            expect=expect,
            only=only,
            watch=watch,
            images=images,
            region=region,
            line=line,
            distinct=distinct,
            every=every,
            pixel_size=pixel_size,
            min_size=min_size,
            max_size=max_size,
            scale=scale,
            draw=draw,
            strict=strict,
            processes=True,
        )
        is_live = counting.run.inputs.is_live
        with stop_on_signal(counting.run.stop) if is_live else nullcontext(), counting:
            form = formats.choose(style, is_live)
            is_table = form == formats.Format.TABLE
            formats.write(form, count_columns(counting, is_table), count_rows(counting, is_table))

    status, is_judged = report_failures(counting.tally), bool(counting.inspection.expectations)
    if counting.tally.kinds and not quiet:
        objects = sum((counting.total.counts or {}).values())
        say(summarise(counting.tally, objects, [draw]))
    if is_judged and not quiet:
        say(f"{counting.passes} passed, {counting.failures} failed")
    raise Exit(UNEXPECTED_COUNT if is_judged and not counting.passed else status)
