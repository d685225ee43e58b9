"""The columns and rows that `detect` and `count` print."""

from collections.abc import Iterator, Sequence

from detector.cli.formats import Column, Record
from detector.datasets.detections import CORNERS, TURNED, rounded_records
from detector.pipeline.counting import CountingRun
from detector.pipeline.run import DetectionRun
from detector.wording import guarded


def detection_columns(run: DetectionRun) -> list[Column]:
    inputs, model = run.inputs, run.detector.model
    numbers = [*CORNERS, *["frame"] * inputs.has_frames, *TURNED * model.knows_angles]
    return [
        Column("image", texts=inputs.names),
        Column("label", texts=model.labels),
        Column("score", digits=8),
        *map(Column, numbers),
        *[_time_column(run)] * (run.is_tracking or bool(inputs.stream)),
        *[Column("track")] * run.is_tracking,
    ]


def detection_rows(run: DetectionRun, columns: Sequence[Column]) -> Iterator[Record]:
    for result in run:
        for record in [] if result.found is None else rounded_records(result.found):
            values = {"image": result.name, "frame": result.frame, "time": result.time} | record
            yield {each.heading: values.get(each.heading) for each in columns}


def count_columns(counting: CountingRun) -> list[Column]:
    run, labels = counting.run, counting.run.detector.labels
    columns = [
        Column("image", texts=run.inputs.names),
        *(Column(label, ("counts", label), digits=4) for label in labels),
        *[Column("pass", digits=4)] * bool(counting.expected),
        *(
            Column(f"{label} {way}", ("directions", way, label), digits=4)
            for label in labels
            for way in (run.line.directions if run.line else ())
        ),
        *[Column("frame"), _time_column(run)] * _has_frame_rows(run),
    ]
    return [each._replace(unknown="–") for each in _make_headings_unique(columns)]


def count_rows(counting: CountingRun) -> Iterator[Record]:
    has_frames = _has_frame_rows(counting.run)
    for count in counting:
        row: Record = {"image": count.name, "counts": count.counts}
        if counting.expected:
            row["pass"] = count.passed
        if has_frames:
            row |= {"frame": count.frame, "time": count.time}
        if count.error:
            row["error"] = count.error
        if counting.run.line:
            row["directions"] = count.directions
        if count.crossings:
            keys = ("track", "label", "direction")
            row["crossings"] = [dict(zip(keys, each, strict=True)) for each in count.crossings]
        yield row


def _make_headings_unique(columns: list[Column]) -> list[Column]:
    """Head a label's column by its place in the JSON, as `counts.pass`, if its name is taken."""
    taken, headings = set(), {}
    for index, column in sorted(enumerate(columns), key=lambda pair: len(pair[1].keys)):
        heading = column.heading
        if guarded(heading) in taken:
            heading = ".".join(column.keys)
        while guarded(heading) in taken:
            heading += "_"
        taken.add(guarded(heading))
        headings[index] = heading
    return [each._replace(heading=headings[index]) for index, each in enumerate(columns)]


def _has_frame_rows(run: DetectionRun) -> bool:
    return run.inputs.is_live or (run.inputs.has_frames and not run.line)


def _time_column(run: DetectionRun) -> Column:
    return Column("time", digits=14 if run.inputs.stream else 8)
