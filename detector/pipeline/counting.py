"""Counting the objects in each image, or those that cross a line, and judging the counts."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from detector.detection.detector import Detector
from detector.errors import SettingsError
from detector.geometry.regions import Line
from detector.pipeline.expectations import as_expectation
from detector.pipeline.inputs import Sources
from detector.pipeline.results import Result
from detector.pipeline.run import DetectionRun, PathLike

if TYPE_CHECKING:
    from detector.tracking.line_counter import Crossing, LineCounter


class Count(NamedTuple):
    """The objects in an image or a frame, or those that crossed the line in a video."""

    name: str
    counts: dict[str, int] | None  # for every label; None where they are unknown
    frame: int | None = None
    time: float | None = None
    error: str | None = None
    passed: bool | None = None  # None without expectations, and in a stream's running totals
    directions: dict[str, dict[str, int]] | None = None
    crossings: Sequence["Crossing"] = ()  # in running totals: those that are new


class CountingRun:
    """An iterator with a `Count` for each image and frame or, with a `line`, for each video.

    Args:
        model: a detector, or its file.
        inputs: as for `DetectionRun`.
        expect: for some labels, the count that passes, or a pair of the lowest and the highest.
        options: those of `DetectionRun`, such as `line`, `region`, `watch` and `draw`.

    Attributes:
        tally: as for `DetectionRun`.
        passes: how many counts have passed so far.
        failures: how many have failed.
    """

    def __init__(
        self,
        model: Detector | PathLike,
        inputs: Sources,
        *,
        expect: Mapping[str, int | tuple[float, float | None]] | None = None,
        **options: Any,
    ) -> None:
        if not isinstance(expect or {}, Mapping):
            raise SettingsError("Give `expect` as a mapping from labels to counts.")
        self.expected = {label: as_expectation(label, n) for label, n in (expect or {}).items()}
        self.run = run = DetectionRun(model, inputs, required_labels=list(self.expected), **options)
        self.tally = run.tally
        self.passes = self.failures = self.objects = 0
        self._counts = self._count_videos(run.line) if run.line else map(self._count_objects, run)

    @property
    def passed(self) -> bool:
        """Whether the run has ended, every input was examined, and no count has failed."""
        return self.tally.is_complete and not self.failures

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Count:
        return next(self._counts)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.run.__exit__(*failure)

    def _count_objects(self, result: Result) -> Count:
        counts = None if result.found is None else self._fill(result.found.counts())
        return self._judge(Count(result.name, counts, result.frame, result.time, result.error))

    def _count_videos(self, line: Line) -> Iterator[Count]:
        for name, results in groupby(self.run, lambda result: result.name):
            yield from self._count_crossings(name, results, line)

    def _count_crossings(self, name: str, results: Iterable[Result], line: Line) -> Iterator[Count]:
        """Yield the totals of one video. A stream also gives them each time that they rise."""
        from detector.tracking.line_counter import LineCounter

        counter, last, error = LineCounter(line.points), None, None
        for result in results:
            error = error or result.error
            if result.found is not None:
                last = result
                if (crossings := counter.update(result.found)) and self.run.inputs.stream:
                    yield self._read_totals(counter, result)._replace(crossings=crossings)
        counter.finish()
        totals = self._read_totals(counter, last) if last else Count(name, None)
        yield self._judge(totals._replace(error=error))

    def _read_totals(self, counter: "LineCounter", at: Result) -> Count:
        directions = {way: self._fill(counts) for way, counts in counter.directions.items()}
        return Count(at.name, self._fill(counter.counts), at.frame, at.time, directions=directions)

    def _judge(self, count: Count) -> Count:
        """Give a count its verdict. What was not wholly examined never passes."""
        counts = count.counts or {}
        self.objects += sum(counts.values())
        if not self.expected:
            return count
        passed = not count.error and all(
            expectation.is_met(counts[label]) for label, expectation in self.expected.items()
        )
        self.passes += passed
        self.failures += not passed
        return count._replace(passed=passed)

    def _fill(self, counts: Mapping[str, int]) -> dict[str, int]:
        return {label: counts.get(label, 0) for label in self.run.detector.labels}
