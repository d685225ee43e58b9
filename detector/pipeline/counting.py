"""Counting and judging every input of a run."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any, Self

from detector.detection.detector import Detector, load
from detector.geometry.zones import Shapes
from detector.pipeline.counts import Count, add_counts
from detector.pipeline.expectations import Expected
from detector.pipeline.inputs import Sources
from detector.pipeline.inspection import Inspection
from detector.pipeline.results import Result
from detector.pipeline.run import DetectionRun, PathLike


class CountingRun:
    """An iterator with a `Count` for each image and frame, or for each video as a whole.

    Args:
        model: a detector, or its file.
        inputs: as for `DetectionRun`.
        region: as for `Inspection`.
        line: as for `Inspection`. Every input must be a video that it meets.
        distinct: as for `Inspection`. Every input must be a video.
        expect: as for `Inspection`. An input with a warning fails.
        only: as for `Inspection`.
        pixel_size: as for `Inspection`.
        options: the others of `DetectionRun`, such as `watch`, `every` and `draw`.

    Attributes:
        tally: as for `DetectionRun`.
        total: the sum of the counts so far, as a `Count`.
        passes: how many counts have passed so far.
        failures: how many have failed.
    """

    def __init__(
        self,
        model: Detector | PathLike,
        inputs: Sources,
        *,
        region: Shapes = None,
        line: Shapes = None,
        distinct: bool = False,
        expect: Expected = None,
        only: bool = False,
        pixel_size: str | None = None,
        **options: Any,
    ) -> None:
        model = model if isinstance(model, Detector) else load(model)
        self.inspection = Inspection(
            model,
            region=region,
            line=line,
            distinct=distinct,
            expect=expect,
            only=only,
            pixel_size=pixel_size,
        )
        self.run = DetectionRun(model, inputs, inspection=self.inspection, **options)
        self.tally, self.total = self.run.tally, Count("total")
        self.passes = self.failures = 0
        if self.inspection.counts_videos:
            videos = groupby(self.run, lambda result: result.name)
            self._counts = (count for video in videos for count in self._count_video(*video))
        else:
            self._counts = (self._count_image(result) for result in self.run)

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

    def _count_image(self, result: Result) -> Count:
        if result.found is None:
            count = self.inspection.judge(Count(error=result.error))
        else:
            count = self.inspection.count(result.found, warning=result.warning)
        return self._enter(count._replace(name=result.name, frame=result.frame, time=result.time))

    def _count_video(self, name: str, results: Iterable[Result]) -> Iterator[Count]:
        """Yield the totals of one video. A stream also gives them each time that they change."""
        from detector.pipeline.video_counter import VideoCounter

        counter, shown = VideoCounter(self.inspection), self.inspection.fill({})
        error = warning = None
        place: dict[str, Any] = {"name": name}
        for result in results:
            error = error or result.error
            warning = warning or (result.warning and f"Frame {result.frame}: {result.warning}")
            if result.found is not None:
                place |= {"frame": result.frame, "time": result.time}
                totals = counter.update(result.found, result.size)
                if self.run.inputs.stream and (totals.crossings or totals.counts != shown):
                    shown = totals.counts or shown
                    yield totals._replace(**place, warning=result.warning)
        yield self._enter(counter.finish(error, warning)._replace(**place))

    def _enter(self, count: Count) -> Count:
        self.total = add_counts(self.total, count)
        self.passes += count.passed is True
        self.failures += count.passed is False
        return count
