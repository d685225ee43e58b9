"""The rows of `detector detect`."""

from collections.abc import Iterable, Iterator, Sequence

from detector.cli.batch.finding import Result
from detector.cli.batch.inputs import Inputs
from detector.cli.formats import Column, Record
from detector.datasets.detections import CORNERS, TURNED, rounded_records
from detector.model.model import Model


def columns_for(inputs: Inputs, model: Model, is_tracking: bool) -> list[Column]:
    numbers = [*CORNERS, *["frame"] * inputs.has_frames, *TURNED * model.knows_angles]
    return [
        Column("image", texts=inputs.names),
        Column("label", texts=model.labels),
        Column("score", digits=8),
        *map(Column, numbers),
        *[time_column(inputs)] * (is_tracking or bool(inputs.stream)),
        *[Column("track")] * is_tracking,
    ]


def time_column(inputs: Inputs) -> Column:
    return Column("time", digits=14 if inputs.stream else 8)


def records(results: Iterable[Result], columns: Sequence[Column]) -> Iterator[Record]:
    for result in results:
        for own in rounded_records(result.found):
            values = {"image": result.name, "frame": result.frame, "time": result.time} | own
            yield {each.heading: values.get(each.heading) for each in columns}
