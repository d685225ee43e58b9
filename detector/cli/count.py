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
        str | None,
        Option(metavar="X1,Y1,X2,Y2", help="In video, count the objects that cross this line."),
    ] = None,
    expect: Annotated[
        list[str] | None,
        Option(
            metavar="LABEL=N|LOW-HIGH",
            help="Fail an input with another count, and exit with 4. Repeat for more labels.",
        ),
    ] = None,
    style: Annotated[formats.Format | None, options.FORMAT] = None,
    watch: options.Watch = False,
    threshold: options.Threshold = None,
    min_size: options.MinSize = None,
    max_size: options.MaxSize = None,
    draw: options.Draw = None,
    images: options.Images = None,
    jobs: options.Jobs = None,
    strict: options.Strict = False,
    scheduler: options.Scheduler = None,
    quiet: options.Quiet = False,
) -> None:
    """Count the objects in each image, or those that cross a line."""
    from detector.cli.rows import count_columns, count_rows
    from detector.cli.summary import report_failures, summarise
    from detector.pipeline.expectations import parse_expectations

    options.refuse_swapped("count", model, inputs)
    with reporting(quiet, bars=not sys.stdout.isatty()), cluster(scheduler), limit_threads(jobs):
        loaded = detector.load(model)
        counting = detector.CountingRun(
            loaded if threshold is None else loaded.with_threshold(threshold),
            inputs,
            expect=parse_expectations(expect or [], loaded.labels),
            watch=watch,
            images=images,
            region=region,
            line=line,
            min_size=min_size,
            max_size=max_size,
            draw=draw,
            strict=strict,
            processes=True,
        )
        is_live = counting.run.inputs.is_live
        with stop_on_signal(counting.run.stop) if is_live else nullcontext(), counting:
            formats.write(
                formats.choose(style, is_live), count_columns(counting), count_rows(counting)
            )

    status = report_failures(counting.tally)
    if counting.tally.kinds and not quiet:
        say(summarise(counting.tally, counting.objects, [draw]))
    if expect and not quiet:
        say(f"{counting.passes} passed, {counting.failures} failed")
    raise Exit(UNEXPECTED_COUNT if expect and not counting.passed else status)
