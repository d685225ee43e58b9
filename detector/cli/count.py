"""`detector count`"""

import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

import detector
from detector.cli import formats, options
from detector.cli.exits import UNEXPECTED_COUNT
from detector.cli.messages import reporting, say
from detector.cli.signals import stopping
from detector.errors import SettingsError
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
    from detector.cli.batch.counts import Counts
    from detector.cli.batch.finder import Finder
    from detector.cli.batch.finding import Batch
    from detector.cli.batch.inputs import gather, refuse_swapped
    from detector.cli.batch.saving import PictureFolders
    from detector.cli.batch.summary import report_failures, summary
    from detector.geometry.regions import Line, Region
    from detector.tracking.expectations import parse_expectations

    refuse_swapped("count", model, inputs)
    area = None if region is None else Region.of(region)
    gate = None if line is None else Line.of(line)
    if area and gate and not area.contains(gate.spaced(1000)).any():
        raise SettingsError("The line lies outside the region, so nothing could be seen to cross.")
    with reporting(quiet, bars=not sys.stdout.isatty()), cluster(scheduler), limit_threads(jobs):
        loaded = detector.load(model)
        loaded = loaded if threshold is None else loaded.with_threshold(threshold)
        expectations = parse_expectations(expect or [], loaded.labels)
        loaded.model.check_labels(each.label for each in expectations)
        sources = gather(inputs, images, strict, [draw] if draw else [], watch)
        if gate:
            sources.refuse_still_images()

        home = Path.cwd() if scheduler else Path()  # a worker has a working directory of its own
        finder = Finder(loaded, home, min_size, max_size, area, gate)
        folders = PictureFolders(loaded.model, draw and home / draw, None, (area, gate))
        counts = Counts(sources, loaded.labels, expectations, gate)
        with (
            stopping(sources.is_live) as stop,
            closing(Batch(finder, sources, folders, strict, bool(gate), stop)) as batch,
        ):
            formats.write(sources.format(style), counts.columns(), counts.records(batch.outcomes))

    status = report_failures(batch)
    if batch.read and not quiet:
        say(summary(batch, counts.objects, [draw]))
    if expectations and not quiet:
        say(f"{counts.passed} passed, {counts.failed} failed")
    raise Exit(UNEXPECTED_COUNT if counts.failed else status)
