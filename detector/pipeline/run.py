"""Running a detector over images, videos and live input, and accounting for each of them."""

import logging
import os
import re
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Self

from detector.datasets.detections import Detections
from detector.detection.detector import Detector, load, warm_up
from detector.detection.views import GivenScale, Settling
from detector.errors import ImageError, SettingsError
from detector.geometry.zones import Shapes
from detector.io.video.sources import check_every
from detector.pipeline.finder import Finder, Finding
from detector.pipeline.frames import Findings, FrameExaminer
from detector.pipeline.images import examine_images
from detector.pipeline.inputs import InputFile, Sources, find_inputs, warn_of_other_files
from detector.pipeline.inspection import Inspection
from detector.pipeline.pictures import PictureFolders, Pictures
from detector.pipeline.results import Result, Tally
from detector.runtime import progress
from detector.runtime.threads import limit_threads, thread_count
from detector.wording import first_few

if TYPE_CHECKING:
    from detector.export.detections import AnnotationWriter

log = logging.getLogger(__name__)

PathLike = str | os.PathLike[str]
Results = Generator[Result, None, None]

_MOST_WARNINGS = 10  # in the log; the results have them all


class DetectionRun:
    """An iterator with a `Result` for each image and frame, in the order of the inputs.

    The arguments are checked at once, and the work is done as the results are taken. Use it in a
    `with` block, so that leaving early cleans up.

    Args:
        model: a detector, or its file.
        inputs: images, videos, folders and COCO files; or one camera or address.
        watch: go on with the files that are added to the one folder in `inputs`.
        stop: set it to end a camera, a stream or a watch.
        images: the folder of a COCO file's images, if they are not found.
        region: as for `Inspection`.
        pixel_size: as for `Inspection`.
        inspection: one to use in place of those two, which also judges the marked copies.
        min_size: as for `Detector.detect`.
        max_size: as for `Detector.detect`.
        scale: as for `Detector.detect`. A video or a watched folder soon settles on one.
        exhaustive: as for `Detector.detect`.
        track: give the objects in each video identities.
        every: examine only each Nth frame.
        stills: refuse video and take only first pages, as annotation formats need.
        draw: a folder for a marked copy of each input.
        save_crops: a folder for a picture of each detection.
        save_yolo: a folder for YOLO annotations, which appear when the run has ended.
        save_voc: the same for Pascal VOC.
        strict: raise at an input that cannot be examined.
        jobs: threads; by default every core.
        processes: allow this process to be forked, which is quicker for many small images.

    Attributes:
        tally: which inputs have been examined, have failed or were left out.
    """

    def __init__(
        self,
        model: Detector | PathLike,
        inputs: Sources,
        *,
        watch: bool = False,
        stop: Event | None = None,
        images: PathLike | None = None,
        region: Shapes = None,
        pixel_size: str | None = None,
        inspection: Inspection | None = None,
        min_size: float | None = None,
        max_size: float | None = None,
        scale: GivenScale = "auto",
        exhaustive: bool = False,
        track: bool = False,
        every: int = 1,
        stills: bool = False,
        draw: PathLike | None = None,
        save_crops: PathLike | None = None,
        save_yolo: PathLike | None = None,
        save_voc: PathLike | None = None,
        strict: bool = False,
        jobs: int | None = None,
        processes: bool = False,
    ) -> None:
        self.detector = model if isinstance(model, Detector) else load(model)
        inspection = inspection or Inspection(self.detector, region=region, pixel_size=pixel_size)
        check_every(every)
        self.inspection, self.stop = inspection, stop or Event()
        self.is_tracking = track or inspection.counts_videos
        self._strict, self._threads, self._may_fork = strict, thread_count(jobs), processes
        search = self.detector.make_search(None, min_size, max_size, scale, exhaustive)
        self._finder, self._settling = Finder(search, inspection), Settling()
        self._frames = FrameExaminer(self._finder, self.is_tracking, every, self.stop)
        folders = _path(draw), _path(save_crops)
        self._folders = PictureFolders(self.detector.model, *folders, inspection)

        self.inputs = find_inputs(inputs, _path(images), strict, self._folders.given, watch)
        if stills or save_yolo or save_voc:
            self.inputs = self.inputs.as_still_images()
        if inspection.counts_videos:
            self.inputs.refuse_still_images("--line" if inspection.zones.lines else "--distinct")
        if every > 1 and not self.inputs.has_frames:
            raise SettingsError("--every takes each Nth frame of a video, and no input is one.")
        if track and not self.inputs.has_frames:
            raise SettingsError("--track follows objects through a video, and no input is one.")
        self.tally = Tally(left_out=list(map(str, self.inputs.left_out)))
        writers = self._make_writers(_path(save_yolo), _path(save_voc))
        self._results = self._run(self._folders.plan(self.inputs.paths), writers)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Result:
        with limit_threads(self._threads):
            return next(self._results)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self._results.close()

    def _make_writers(self, yolo: Path | None, voc: Path | None) -> list["AnnotationWriter"]:
        if not (yolo or voc):
            return []
        from detector.export.detections import AnnotationWriter

        shared = self.inputs.paths, self.detector.labels, self.inputs.folders
        with_angles = self.detector.model.exports_angles
        writers = [AnnotationWriter(yolo, "yolo", *shared, with_angles)] if yolo else []
        return writers + ([AnnotationWriter(voc, "voc", *shared)] if voc else [])

    def _run(
        self, pictures: dict[Path, Pictures], writers: Sequence["AnnotationWriter"]
    ) -> Results:
        if self.inputs.stream:
            results = self._examine_stream(self.inputs.stream)
        elif self.inputs.watched:
            results = self._examine_arrivals(self.inputs.watched)
        else:
            results = self._examine_files(self.inputs.files, pictures)
        with ExitStack() as stack:
            savers = [stack.enter_context(writer.stage()) for writer in writers]
            for result in stack.enter_context(closing(results)):
                for save in savers:
                    if result.found is not None and result.size:
                        save(Path(result.name), result.size, result.found)
                yield result
            for name in self.inputs.missing:
                yield self._fail(name, f"{name} is missing or unreadable.")
        self.tally.is_finished = True

    def _examine_stream(self, address: str) -> Results:
        [name] = self.inputs.names
        pictures = self._folders.plan_stream(name)
        warm_up(self.detector)
        findings = self._frames.examine_video(address, pictures)
        yield from self._account_frames(name, "stream", findings)

    def _examine_arrivals(self, folder: Path) -> Results:
        from detector.io.watching import FolderWatch

        warm_up(self.detector)
        log.info("Watching %s. Stop with Ctrl-C.", folder)
        watch = FolderWatch(folder, self._folders.given)
        with closing(watch.batches(self.stop)) as batches:
            for batch in batches:
                files = [InputFile.identify(a.path, a.content) for a in batch if not a.problem]
                pictures = self._folders.plan([each.path for each in files], watched=folder)
                yield from self._examine_files(files, pictures)
                if missed := [(str(each.path), each.problem) for each in batch if each.problem]:
                    log.warning("%s", first_few([reason for _, reason in missed], "\n  "))
                    yield from (self._fail(*each) for each in missed)
        warn_of_other_files(others := sorted(watch.others))
        self.tally.left_out += map(str, others)

    def _examine_files(self, files: Sequence[InputFile], pictures: dict[Path, Pictures]) -> Results:
        for kind, group in groupby(files, lambda file: file.kind):
            if kind == "image":
                yield from self._examine_images(list(group), pictures)
                continue
            for file in group:
                if kind == "pages":
                    findings = self._frames.examine_pages(file, pictures[file.path])
                else:
                    findings = self._frames.examine_video(file.path, pictures[file.path])
                yield from self._account_frames(str(file.path), kind, findings)

    def _examine_images(
        self, files: Sequence[InputFile], pictures: dict[Path, Pictures]
    ) -> Results:
        # Absolute, since a cluster's workers have working directories of their own.
        tasks = [(file.content or file.path.absolute(), pictures[file.path]) for file in files]
        finder = replace(self._finder, settled=self._settling.settled)
        with examine_images(finder, tasks, self._may_fork) as findings:
            counted = progress.track(findings, "Detecting", len(tasks))
            for finding, file in zip(counted, files, strict=True):
                if self.inputs.watched:
                    self._settling.update(finding.evidence)
                yield from self._account(str(file.path), "image", [finding])

    def _account_frames(self, name: str, kind: str, findings: Findings) -> Results:
        def catch_errors() -> Iterator[Finding]:
            try:
                yield from findings
            except ImageError as error:
                if kind == "stream" and not self.tally.kinds:  # it cannot be opened
                    raise
                yield Finding(Detections.empty(), str(error))

        with closing(findings):
            yield from self._account(name, kind, catch_errors())

    def _account(self, name: str, kind: str, findings: Iterable[Finding]) -> Results:
        """Turn the findings of one input into results, and enter it as examined or as failed."""
        tally, earlier_objects = self.tally, self.tally.objects
        has_failed = has_results = has_warned = False
        for found, error, frame, size, warning, view, _ in findings:
            number = frame.number if frame else None
            time = round(frame.time, 3) if frame and kind != "pages" else None
            if error:
                error = _name_input(error, name, number)
                if not has_failed:
                    self._fail(name, error)
                    log.warning("%s", error)
                has_failed = True
                yield Result(name, None, number, time, error)
                continue
            if not has_results:
                tally.kinds["image" if kind == "pages" else kind] += 1
            has_results = True
            tally.views[view] += 1
            if warning and not has_warned:
                has_warned = True
                self._warn(name, _name_input(warning, name, number))
            if found.track_ids is None:
                tally.objects += len(found)
            else:
                tally.objects = max(
                    tally.objects, earlier_objects + int(found.track_ids.max(initial=0))
                )
            yield Result(name, found, number, time, size=size, warning=warning, scale=view.scale)
        tally.examined += not has_failed

    def _warn(self, name: str, warning: str) -> None:
        self.tally.warned.append(name)
        if len(self.tally.warned) <= _MOST_WARNINGS or self.inputs.is_live:
            log.warning("%s", warning)

    def _fail(self, name: str, reason: str) -> Result:
        self.tally.failed.append(name)
        if self._strict:
            raise ImageError(reason)
        return Result(name, None, error=reason)


def _name_input(error: str, name: str, frame: int | None) -> str:
    """Make a message name the input as the user gave it."""
    for stand_in in (str(Path(name).absolute()), "the image's bytes"):
        error = error.replace(stand_in, name)
    if frame is not None:
        return f"{name}, frame {frame}: {error}"
    return error if re.search(rf"(^| ){re.escape(name)}[ :]", error) else f"{name}: {error}"


def _path(given: PathLike | None) -> Path | None:
    return None if given is None else Path(given)
