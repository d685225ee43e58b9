"""The columns and rows that `detect` and `count` print."""

from collections.abc import Iterator, Sequence

from detector.cli.formats import Column, Record
from detector.datasets.detections import CORNERS, MEASURED, TURNED
from detector.pipeline.counting import CountingRun
from detector.pipeline.inspection import Inspection
from detector.pipeline.run import DetectionRun
from detector.wording import guarded

_LENGTH = ".4g"


def detection_columns(run: DetectionRun) -> list[Column]:
    inputs, model = run.inputs, run.detector.model
    columns = [
        Column("image", texts=inputs.names),
        Column("label", texts=model.labels),
        Column("score", digits=8, precision=".6f"),
        *map(Column, CORNERS),
    ]
    if inputs.has_frames:
        columns.append(Column("frame"))
    if model.knows_angles:
        columns += map(Column, TURNED)
    if run.is_tracking or inputs.stream:
        columns.append(_time_column(run))
    if run.is_tracking:
        columns.append(Column("track"))
    if pixel_size := run.inspection.pixel_size:
        columns += [Column(side, precision=_LENGTH) for side in MEASURED]
        columns += [Column("unit", texts=[pixel_size.unit]), Column("cut", digits=3)]
    if names := run.inspection.zones.region_names:
        columns.append(Column("regions", texts=names))
    return columns


def detection_rows(run: DetectionRun, columns: Sequence[Column]) -> Iterator[Record]:
    for result in run:
        for record in [] if result.found is None else run.inspection.list_detections(result.found):
            values = {"image": result.name, "frame": result.frame, "time": result.time} | record
            row = {each.heading: values.get(each.heading) for each in columns}
            yield row | ({"warning": result.warning} if result.warning else {})


def count_columns(counting: CountingRun, is_table: bool = False) -> list[Column]:
    run, inspection = counting.run, counting.inspection
    columns = [
        Column("image", texts=run.inputs.names),
        *(Column(label, ("counts", label), digits=4) for label in inspection.labels),
    ]
    if inspection.expectations:
        columns.append(Column("pass", digits=5))
    columns += _zone_columns(inspection)
    if _has_frame_rows(run):
        columns += [Column("frame"), _time_column(run)]
    if inspection.pixel_size:
        columns += _size_columns(inspection.labels, is_table)
        columns.append(Column("unit", texts=[inspection.pixel_size.unit]))
    columns = [each._replace(unknown="–") for each in columns]
    if inspection.expectations:
        columns.append(Column("reasons", texts=()))
    elif is_table:  # without a heading, since it is nearly always empty
        columns.append(Column("", ("warning",), texts=()))
    return _make_headings_unique(columns)


def count_rows(counting: CountingRun, is_table: bool = False) -> Iterator[Record]:
    has_frames = _has_frame_rows(counting.run)
    for count in counting:
        row: Record = {"image": count.name} | counting.inspection.describe(count)
        if has_frames:
            row |= {"frame": count.frame, "time": count.time}
        yield _shorten_sizes(row) if is_table else row
    if is_table:
        passes = f"{counting.passes}/{counting.passes + counting.failures}"
        total = _shorten_sizes(counting.inspection.describe(counting.total))
        yield total | {"image": "total", "pass": passes, "frame": "", "time": ""}


def _zone_columns(inspection: Inspection) -> Iterator[Column]:
    """Yield the columns of each direction, line and region, such as `bolt left`."""
    zones = inspection.zones
    for name, line in zones.lines.items():
        keys = ("line_directions", name) if name else ("directions",)
        for label in inspection.labels:
            if name:
                yield Column(f"{name}:{label}", ("lines", name, label), digits=4)
            for way in line.directions:
                yield Column(f"{name}{name and ':'}{label} {way}", (*keys, way, label), digits=4)
    for name in zones.region_names:
        for label in inspection.labels:
            yield Column(f"{name}:{label}", ("regions", name, label), digits=4)


def _size_columns(labels: Sequence[str], is_table: bool) -> Iterator[Column]:
    """Yield each label's means and deviations. A table has room only for the means."""
    for label in labels:
        if is_table:
            yield Column(f"{label} size", ("sizes", label), digits=11)
            continue
        for side in MEASURED:
            yield Column(f"{label} {side}", ("sizes", label, f"{side}_mean"))
            yield Column(f"{label} {side} sd", ("sizes", label, f"{side}_sd"))


def _shorten_sizes(row: Record) -> Record:
    """Replace each label's sizes by its mean length and breadth, as `14.05×6.02`."""
    sizes = {
        label: "×".join(format(each[f"{side}_mean"], _LENGTH) for side in MEASURED)
        for label, each in (row.get("sizes") or {}).items()
        if each["measured"]
    }
    return row | {"sizes": sizes or None}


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
    return run.inputs.is_live or (run.inputs.has_frames and not run.inspection.counts_videos)


def _time_column(run: DetectionRun) -> Column:
    return Column("time", digits=14 if run.inputs.stream else 8, precision=".3f")
