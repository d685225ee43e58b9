"""Training in the background, whenever the marks change."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Event, Thread, get_ident
from typing import Literal

from detector.config import Settings
from detector.detection.detector import Detector
from detector.errors import Cancelled, DetectorError
from detector.runtime.logs import collect_warnings
from detector.runtime.threads import limit_threads
from detector.teaching.marks import Marks
from detector.teaching.rounds import Round, warm_up

_LONGEST_PAUSE = 3.0  # seconds, for further marks to join a round
_IDLE = 10.0  # seconds without a mark, before the slow round
_SECONDS_TO_STOP = 5.0

Activity = Literal["starting", "idle", "training", "looking", "resting", "refining"]


@dataclass(frozen=True)
class Status:
    activity: Activity = "starting"
    stage: str = ""
    share: float | None = None  # of the stage, that is done
    error: str | None = None  # of the last round
    notes: tuple[str, ...] = ()  # its warnings
    model: Detector | None = None
    number: int = 0  # changes with the model
    is_saved: bool = False


@dataclass(frozen=True)
class Job:
    """What there is to learn."""

    marks: Marks
    settings: Settings
    may_turn: bool  # whether turned boxes may switch rotation on


class Learner:
    """After each change come a quick round, `look_ahead`, and a full round once all is quiet.

    A further change cancels only the last two, so that busy marking cannot starve the model.
    """

    def __init__(
        self,
        folder: Path,
        output: Path,
        model: Detector | None,
        look_ahead: Callable[[Event], None],
        jobs: int | None = None,
    ) -> None:
        self.status = Status(model=model, is_saved=bool(model))
        self._folder, self._output, self._look_ahead, self._jobs = folder, output, look_ahead, jobs
        self.saved: Job | None = None  # the last that ended in the model file
        self._job: Job | None = None
        self._changed, self._outdated, self._stopped = Event(), Event(), Event()
        self._last_seconds, self._is_resumed = 0.0, bool(model)
        self._thread = Thread(target=self._work, name="learner", daemon=True)

    @property
    def activity(self) -> Activity:
        """A change counts as training from the moment that it is made."""
        is_due, activity = self._changed.is_set(), self.status.activity
        return "training" if is_due and activity != "starting" else activity

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        for event in (self._stopped, self._outdated, self._changed):
            event.set()
        self._thread.join(_SECONDS_TO_STOP)

    def learn(self, job: Job) -> None:
        before, self._job = self._job, job
        if before:
            self._is_resumed = False
            labels = before.marks.counts.keys()
            if before.settings != job.settings or labels != job.marks.counts.keys():
                self._outdated.set()  # the round under way is not worth waiting for
        elif self._is_resumed:
            self.saved = job
        self._changed.set()

    def _work(self) -> None:
        with limit_threads(self._jobs):
            with suppress(Exception), collect_warnings():  # a real round will show what is wrong
                warm_up()
            while not self._stopped.is_set():
                self._set(activity="idle")
                self._changed.wait()
                self._set(activity="training", stage="", share=None)
                self._outdated.wait(min(self._last_seconds / 4, _LONGEST_PAUSE))
                self._changed.clear()
                self._outdated.clear()
                if self._job and not self._stopped.is_set():
                    self._attempt(self._job)

    def _attempt(self, job: Job) -> None:
        try:
            self._learn(job)
        except Cancelled:
            pass
        except Exception as error:  # whatever it is, the user can go on marking
            is_plain = isinstance(error, DetectorError)
            self._set(error=str(error) if is_plain else f"{type(error).__name__}: {error}")

    def _learn(self, job: Job) -> None:
        if not job.marks.counts:
            if not self._is_resumed:
                self.status = Status("idle", number=self.status.number + 1)
            return
        full = Round.of(job.marks, job.settings, job.may_turn)
        if first := full.first(self.status.model):
            self._train(first, self._outdated)
        if first or not self._is_resumed:  # a quick model would be a step back from a saved one
            started = time.monotonic()
            self._train(full.quick(), self._outdated, job)
            self._last_seconds = time.monotonic() - started
        self._set(activity="looking")
        self._look_ahead(self._changed)
        if self._is_resumed or full.settings != full.quick().settings:
            self._set(activity="resting")
            if not self._changed.wait(_IDLE):
                self._set(activity="refining")
                self._train(full, self._changed, job)

    def _train(self, plan: Round, cancel: Event, whole: Job | None = None) -> None:
        """The model is saved only if the round covers a `whole` job."""

        def progress(stage: str, done: int, total: int) -> None:
            self._set(stage=stage, share=done / total if total else None)

        self._set(stage="", share=None)
        with collect_warnings(get_ident()) as notes:  # for the page, and not the terminal
            model = plan.run(self._folder, progress, cancel)
        number = self.status.number + 1
        self._set(model=model, number=number, is_saved=False, error=None, notes=tuple(notes))
        if whole:
            model.save(self._output)
            self.saved = whole
            self._set(is_saved=True)

    def _set(self, **changes: object) -> None:
        """Only its own thread does, and readers get a whole status or the next."""
        self.status = replace(self.status, **changes)  # type: ignore[arg-type]
