"""Training in the background, whenever the marks change."""

import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from statistics import fmean
from threading import Event, Thread, get_ident
from typing import Literal

from detector.config import Settings
from detector.detection.detector import Detector
from detector.errors import Cancelled, DetectorError
from detector.evaluation.held_out import held_out_metrics
from detector.runtime.logs import collect_warnings
from detector.runtime.threads import limit_threads
from detector.teaching.learning_curve import LearningCurve, measure_learning_curve
from detector.teaching.marks import ImageMarks, Marks, digest
from detector.teaching.model_file import Signature, TaughtModel, choose_path, load_model, save_model
from detector.teaching.rounds import Round, warm_up

_LONGEST_PAUSE = 3.0  # seconds, for further marks to join a round
_IDLE = 10.0  # seconds without a mark, before the full round
_SECONDS_TO_STOP = 5.0
_CLEARLY_BETTER = 0.05  # of held-out AP50

Activity = Literal["starting", "idle", "training", "looking", "resting", "refining", "measuring"]


@dataclass(frozen=True)
class Status:
    path: Path  # of the model file
    activity: Activity = "starting"
    stage: str = ""
    error: str | None = None  # of the last round
    notes: tuple[str, ...] = ()  # its warnings
    model: TaughtModel | None = None
    number: int = 0  # changes with the model
    is_saved: bool = False
    curve: LearningCurve | None = None


@dataclass(frozen=True)
class Job:
    """What there is to learn."""

    marks: Marks
    settings: Settings
    may_rotate: bool  # whether rotated boxes may switch rotation on

    @cached_property
    def marks_digest(self) -> str:
        return _digest_marks(self.marks.images.values(), self.marks)

    @property
    def settings_digest(self) -> str:
        return digest((self.settings, self.may_rotate))

    def is_learned_by(self, model: TaughtModel | None) -> bool:
        """Tell whether the model knows these marks. Photographs may have been renamed or lost."""
        learned = model and model.signature.marks_digest
        return learned == self.marks_digest or learned == self._digest_with_unmatched

    @cached_property
    def _digest_with_unmatched(self) -> str:
        images = [*self.marks.images.values(), *(image for _, image in self.marks.unmatched)]
        return _digest_marks(images, self.marks) if self.marks.unmatched else self.marks_digest


def _digest_marks(images: Iterable[ImageMarks], marks: Marks) -> str:
    """Hash what training sees, whatever the order and the names of the images."""
    parts = []
    for image in images:
        checked = image.checked and image.checked & marks.counts.keys()
        parts += [] if image.is_empty else [digest((image.photo, image.boxes, checked))]
    return digest(sorted(parts))


class Learner:
    """After each change come a quick round, `look_ahead`, and a full round once all is quiet.

    A further change does not cancel the quick round, so that busy marking cannot starve the model.
    Until there is a change, the saved model stays as it is.
    """

    def __init__(
        self,
        folder: Path,
        output: Path,
        marks_id: str,
        look_ahead: Callable[[Event], None],
        jobs: int | None = None,
    ) -> None:
        path = choose_path(output, marks_id)
        self.saved = load_model(path, marks_id)
        self.status = Status(path, model=self.saved, is_saved=bool(self.saved))
        self.job: Job | None = None
        self._folder, self._output, self._look_ahead, self._jobs = folder, output, look_ahead, jobs
        self._changed, self._outdated, self._stopped = Event(), Event(), Event()
        self._last_seconds, self._may_replace = 0.0, False
        # Whether a full round chose a network. A saved model would not say that one is at hand.
        self._is_deep = False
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
        if self._thread.is_alive():
            self._thread.join(_SECONDS_TO_STOP)

    def learn(self, job: Job, is_asked_for: bool = False) -> None:
        """Take up a job. If the user asked for it, train even though the marks are the same."""
        before, self.job = self.job, job
        self._may_replace |= is_asked_for
        if before and (
            before.settings != job.settings or before.marks.counts.keys() != job.marks.counts.keys()
        ):
            self._outdated.set()  # the round under way is not worth waiting for
        self._changed.set()

    def _work(self) -> None:
        with limit_threads(self._jobs):
            with suppress(Exception), collect_warnings():  # a real round will show what is wrong
                warm_up()
            while not self._stopped.is_set():
                self._set(activity="idle")
                self._changed.wait()
                self._set(activity="training", stage="")
                self._outdated.wait(min(self._last_seconds / 4, _LONGEST_PAUSE))
                self._changed.clear()
                self._outdated.clear()
                if self.job and not self._stopped.is_set():
                    self._attempt(self.job)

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
            if not job.is_learned_by(self.status.model):
                self.status = Status(self.status.path, "idle", number=self.status.number + 1)
            return
        self._set(error=None)
        self._may_replace |= not job.is_learned_by(self.status.model)
        full = Round.of(job.marks, job.settings, job.may_rotate)
        if is_new := self._may_replace and not self._is_trained(job):
            self._train_quickly(job, full)
        self._set(activity="looking")
        self._look_ahead(self._changed)
        if self._may_replace and not self._is_trained(job, fully=True):
            self._set(activity="resting")
            if self._changed.wait(_IDLE if is_new else 0):
                return
            self._set(activity="refining")
            model, notes = self._train(job, full, self._changed, is_full=True)
            self._is_deep = model.detector.model.has_network
            self._adopt(model, notes)
        self._set(activity="measuring", stage="")
        with suppress(DetectorError), collect_warnings(get_ident()):  # it is only advice
            self._set(curve=measure_learning_curve(full.quick(), self._folder, self._changed))

    def _is_trained(self, job: Job, fully: bool = False) -> bool:
        model = self.status.model
        if not (model and self.status.is_saved and job.is_learned_by(model)):
            return False
        signature = model.signature
        return signature.settings_digest == job.settings_digest and signature.is_full >= fully

    def _train_quickly(self, job: Job, full: Round) -> None:
        if first := full.first(self._rename_model(job.marks)):
            self._adopt(*self._train(job, first, self._outdated, is_whole=False))
        started, quick = time.monotonic(), full.quick(self._is_deep)
        model, notes = self._train(job, quick, self._outdated, quick.settings == full.settings)
        self._last_seconds = time.monotonic() - started
        if not _is_step_back(self.status.model, model):
            self._adopt(model, notes)

    def _rename_model(self, marks: Marks) -> Detector | None:
        """Return the model with its labels' present names, unless any was deleted or merged."""
        if not (model := self.status.model):
            return None
        names = model.present_names(marks)
        is_whole = len(set(names.values())) == len(model.detector.labels)
        return Detector(model.detector.model.renamed(names)) if is_whole else None

    def _train(
        self, job: Job, plan: Round, cancel: Event, is_full: bool = False, is_whole: bool = True
    ) -> tuple[TaughtModel, list[str]]:
        self._set(stage="")
        with collect_warnings(get_ident()) as notes:  # for the page, and not the terminal
            detector = plan.run(self._folder, lambda stage, *_: self._set(stage=stage), cancel)
        signature = Signature(
            marks_id=job.marks.id,
            marks_digest=job.marks_digest if is_whole else "",
            settings_digest=job.settings_digest,
            label_ids={label: job.marks.id_of[label] for label in detector.labels},
            is_full=is_full,
        )
        return TaughtModel(detector, signature), notes

    def _adopt(self, model: TaughtModel, notes: list[str]) -> None:
        """Propose with this model from now on, and save it if it has learned all the marks."""
        self._set(model=model, number=self.status.number + 1, is_saved=False, notes=tuple(notes))
        if model.signature.marks_digest:
            path, self.saved = save_model(model, self._output), model
            self._set(is_saved=True, path=path)

    def _set(self, **changes: object) -> None:
        """Replace the status whole, so that other threads never see half of a change."""
        self.status = replace(self.status, **changes)  # type: ignore[arg-type]


def _is_step_back(old: TaughtModel | None, new: TaughtModel) -> bool:
    """Tell whether a recent full model is clearly better than a quick one of the same labels."""
    if not old or not old.signature.is_full or new.signature.is_full:
        return False
    before, after = ((m.signature.settings_digest, m.signature.label_ids) for m in (old, new))
    old_images, new_images = (len(each.detector.model.fingerprints) for each in (old, new))
    old_aps, new_aps = (
        [each.ap for each in held_out_metrics(model.detector.model) if each.ap is not None]
        for model in (old, new)
    )
    is_comparable = before == after and 2 * old_images > new_images and old_aps and new_aps
    return bool(is_comparable) and fmean(old_aps) > fmean(new_aps) + _CLEARLY_BETTER
