"""The rows of `detector count`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, groupby
from typing import TYPE_CHECKING

from detector.cli.batch.detections import time_column
from detector.cli.batch.finding import Failure, Result
from detector.cli.batch.inputs import Inputs
from detector.cli.formats import Column, Record
from detector.geometry.regions import Line
from detector.tracking.expectations import Expectation

if TYPE_CHECKING:
    from detector.tracking.line_counter import LineCounter


class Counts:
    """Makes the rows, and keeps the number of verdicts of each kind."""

    def __init__(
        self,
        inputs: Inputs,
        labels: Sequence[str],
        expectations: Sequence[Expectation],
        line: Line | None,
    ) -> None:
        self._inputs, self._labels = inputs, labels
        self._expectations, self._line = expectations, line
        self.passed = self.failed = self.objects = 0
        has_frames = inputs.is_live or (inputs.has_frames and not line)
        self._moment = [Column("frame"), time_column(inputs)] * has_frames

    def columns(self) -> list[Column]:
        directions = self._line.directions if self._line else ()
        numbers = [Column(label, ("counts", label), digits=4) for label in self._labels]
        numbers += [Column("pass", digits=4)] * bool(self._expectations)
        numbers += [
            Column(f"{label} {way}", ("directions", way, label), digits=4)
            for label in self._labels
            for way in directions
        ]
        numbers = [each._replace(unknown="–") for each in numbers + self._moment]
        return [Column("image", texts=self._inputs.names), *numbers]

    def records(self, outcomes: Iterable[Result | Failure]) -> Iterator[Record]:
        missing = (Failure(n, f"{n} is missing or unreadable.") for n in self._inputs.missing)
        outcomes = chain(outcomes, missing)
        return self._crossed(outcomes, self._line) if self._line else map(self._present, outcomes)

    def _present(self, outcome: Result | Failure) -> Record:
        """The objects in an image or a frame."""
        if isinstance(outcome, Failure):
            return self._row(outcome.name, None, reason=outcome.reason)
        return self._row(outcome.name, outcome.found.counts(), outcome)

    def _crossed(self, outcomes: Iterable[Result | Failure], line: Line) -> Iterator[Record]:
        """The objects that crossed in each video. A stream also gives its totals as they rise."""
        from detector.tracking.line_counter import LineCounter

        for name, own in groupby(outcomes, lambda each: each.name):
            counter, last, reason = LineCounter(line.points), None, None
            for outcome in own:
                if isinstance(outcome, Failure):
                    reason = outcome.reason
                    continue
                last = outcome
                if (crossings := counter.update(last.found)) and self._inputs.stream:
                    row = self._row(name, counter.counts, last, is_final=False)
                    crossed = [{"track": t, "label": n, "direction": d} for t, n, d in crossings]
                    yield row | self._directions(counter) | {"crossings": crossed}
            counter.finish()
            row = self._row(name, counter.counts if last else None, last, reason)
            yield row | (self._directions(counter) if last else {"directions": None})

    def _row(
        self,
        name: str,
        counts: Mapping[str, int] | None,
        at: Result | None = None,
        reason: str | None = None,
        is_final: bool = True,
    ) -> Record:
        """Counts that are unknown are None, and never 0."""
        row: Record = {"image": name, "counts": None if counts is None else self._filled(counts)}
        if is_final:
            self.objects += sum((counts or {}).values())
        if self._expectations:
            is_right = not reason and all(each.is_met(counts or {}) for each in self._expectations)
            row["pass"] = is_right if is_final else None
            self.passed += row["pass"] is True
            self.failed += row["pass"] is False
        if self._moment:
            row |= {"frame": at and at.frame, "time": at and at.time}
        return row | ({"error": reason} if reason else {})

    def _directions(self, counter: "LineCounter") -> Record:
        return {"directions": {way: self._filled(n) for way, n in counter.directions.items()}}

    def _filled(self, counts: Mapping[str, int]) -> dict[str, int]:
        return {label: counts.get(label, 0) for label in self._labels}
