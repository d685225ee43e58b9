"""A folder being taught: its marks, its learner and its proposals. Any thread may call it."""

import dataclasses
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from threading import Event, RLock
from typing import Any, Self

import numpy as np

from detector.config import make_settings
from detector.datasets.detections import Detections
from detector.errors import AnnotationError, DetectorError, ImageError
from detector.io.destinations import check_model_destination
from detector.io.images.files import read_image
from detector.io.stamps import Stamp, stamp
from detector.runtime.files import check_writable
from detector.runtime.threads import limit_threads, thread_count
from detector.teaching import labels
from detector.teaching.edits import Edit, edit_image, edit_unmatched, name_labels
from detector.teaching.folder import Folder
from detector.teaching.importing import find_annotations, import_annotations
from detector.teaching.learner import Job, Learner
from detector.teaching.marks import Marks, Photo
from detector.teaching.matching import count_renamed, match_photos
from detector.teaching.model_file import TaughtModel
from detector.teaching.proposals import LOWEST_SCORE, Proposal, propose, uncertainty
from detector.teaching.store import Store, out_of_reach
from detector.teaching.suggestions import Suggestions
from detector.training.methods import check_settings
from detector.wording import counted

MARKS_NAME, MODEL_NAME = "detector-marks.json", "detector-model.npz"
_REMEMBERED = 32  # images, whose detections are kept


class Session:
    """It has the marks file to itself until it is closed, and learns inside a `with` block.

    Args:
        path: the folder of images.
        output: the model file; by default in the folder.
        marks: the file of marks; by default in the folder.
        boxes: annotations to copy. Without any, it copies those that it finds.
        config: a TOML file of settings.
        jobs: threads.
        settings: as for `train`, where None is one that is not given.
    """

    def __init__(
        self,
        path: Path,
        output: Path | None = None,
        marks: Path | None = None,
        boxes: Sequence[Path] = (),
        config: Path | None = None,
        jobs: int | None = None,
        **settings: Any,
    ) -> None:
        self._settings, self._jobs = make_settings(config, **settings), thread_count(jobs)
        self._may_rotate = settings.get("rotation") is None and not self._settings.rotation
        check_settings(self._settings)
        self.options = {"config": config and config.resolve(), **settings}  # as they were given
        self.folder = Folder(path)
        self.wanted_output, marks = output or path / MODEL_NAME, marks or path / MARKS_NAME
        _check_outputs(marks, self.wanted_output, [*boxes, config])
        self.is_new = not marks.exists()  # until the user has changed something
        self.id, self.version = uuid.uuid4().hex, 0  # the latter changes with marks and folder
        self.notices: list[str] = []  # what has happened to the files
        self.importable = 0  # images with annotations that `copy_annotations` would copy
        self.suggestions = Suggestions(self.folder.names)
        self._lock, self._finds_annotations = RLock(), not boxes
        self._annotation_stamps: dict[Path, Stamp] = {}
        self._before_removal: dict[str, Marks] = {}  # by the id of the label that was removed
        self._detect = lru_cache(_REMEMBERED)(self._detect_anew)
        self.store = Store(marks)
        try:
            self._match_photos()
            for source in boxes:
                self._import(source)
            self._look_for_annotations()
            self._marks = self.store.read()
        except BaseException:
            self.store.close()
            raise
        self.learner = Learner(
            self.folder.path, self.wanted_output, self._marks.id, self._look_ahead, self._jobs
        )
        saved = self.learner.saved
        job = self._make_job()
        has_options = self._settings != make_settings() or not self._may_rotate
        is_other = bool(saved and saved.signature.settings_digest != job.settings_digest)
        self.learner.learn(job, is_asked_for=has_options and is_other)

    @property
    def output(self) -> Path:
        return self.learner.status.path

    def __enter__(self) -> Self:
        self.learner.start()
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    def close(self) -> None:
        self.learner.stop()
        self.store.close()

    def marks(self) -> Marks:
        """Return the marks as they are on disk."""
        with self._lock:
            if self.store.read() is not self._marks or self.store.is_deleted:
                self.rescan()
            return self._marks

    def rescan(self) -> None:
        """Take up what others have done to the images, the annotations and the marks file."""
        with self._lock:
            try:
                folder = Folder(self.folder.path, self.folder)
            except ImageError as error:
                raise out_of_reach(self.folder.path) from error
            if folder.names != self.folder.names:
                self.suggestions, self.version = Suggestions(folder.names), self.version + 1
            self.folder = folder
            if self.store.read() is not self._marks:
                self.notices.append(f"Another program has changed {self.store.path}.")
            self._match_photos()
            self._look_for_annotations()
            self._take_up(self.store.read())

    def copy_annotations(self) -> None:
        """Copy the annotations that were added to the folder after teaching began."""
        with self._lock:
            self.rescan()
            self._import(find_annotations(self.folder)[0])
            self._take_up(self.store.read())

    def change(self, change: Callable[[Marks], Marks]) -> None:
        with self._lock:
            self.store.write(marks := change(self.marks()))
            self.is_new = False
            self._take_up(marks)

    def edit(self, name: str, edit: Edit, photo: Photo | None = None) -> None:
        """Change an image's marks. `photo` is what was on show, which may have moved since."""
        with self._lock:
            shown, apply = photo or self.photo(name), edit_image
            if self.folder.try_to_identify(name) != shown:
                self.rescan()
                found = sorted(self.folder.find(shown), key=self._marks.images.__contains__)
                name, apply = (found[-1], edit_image) if found else (name, edit_unmatched)
            elif name in self.marks().images and self._marks.images[name].photo != shown:
                self.rescan()
            self.change(lambda marks: apply(marks, name, shown, edit))

    def edit_with_label_ids(self, name: str, edit: Edit, photo: Photo) -> None:
        with self._lock:
            self.edit(name, name_labels(edit, self.marks()), photo)

    def remove_label(self, id: str, into: str | None = None) -> None:
        """Delete a label with its boxes, or merge it into another. Both are given by id."""
        with self._lock:
            before = self.marks()
            label, target = before.label_ids.get(id), into and labels.find_label(before, into)
            if label is None or label == target:  # it is done already
                return
            if target:
                self.change(lambda marks: labels.merge_label(marks, label, target))
            else:
                self.change(lambda marks: labels.delete_label(marks, label))
            self._before_removal[id] = before

    def restore_label(self, id: str) -> None:
        if not (before := self._before_removal.get(id)):
            raise AnnotationError("That label was removed before `detector teach` last started.")
        self.change(lambda marks: labels.restore_label(marks, before, before.label_ids[id]))

    def retrain(self) -> None:
        with self._lock:
            self.learner.learn(self._make_job(), is_asked_for=True)

    def is_model_behind(self) -> bool:
        """Tell whether there are marks that the saved model has not learned."""
        return bool(self._marks.counts) and not self._make_job().is_learned_by(self.learner.saved)

    def photo(self, name: str) -> Photo:
        """Identify an image. If that shows the folder to have changed, match the marks again."""
        with self._lock:
            marked, photo = self.marks().images.get(name), self.folder.try_to_identify(name)
            is_gone = name in self.folder and not (photo or (self.folder.path / name).exists())
            if is_gone or (marked and marked.photo != photo):
                self.rescan()
            with self._reading(name):
                return self.folder.identify(name)

    def pixels(self, name: str) -> np.ndarray:
        with self._reading(name) as file:
            pixels = read_image(file, True, self._settings.pixel_range)
        self.suggestions.unreadable.discard(name)
        return pixels

    def proposals(self, name: str) -> list[Proposal]:
        model = self.learner.status.model
        if not model or not self.marks().unchecked(name):
            return []
        with self._reading(name) as file:
            found = self._detect(model, file, stamp(file))
        return propose(model, found, self.marks(), name)

    def _detect_anew(self, model: TaughtModel, file: Path, version: Stamp) -> Detections:
        with limit_threads(self._jobs):  # no warnings: after a few images, most are unfamiliar
            return model.detector.make_search(LOWEST_SCORE).run(file).found

    def _look_ahead(self, stop: Event) -> None:
        self.suggestions.look_ahead(
            self.marks(), lambda name: uncertainty(self.proposals(name), self.marks()), stop
        )

    @contextmanager
    def _reading(self, name: str) -> Iterator[Path]:
        try:
            yield self.folder.file(name)
        except ImageError:
            if name in self.folder:
                self.suggestions.unreadable.add(name)
            raise

    def _match_photos(self) -> None:
        """Bring the marks file into line with the folder."""
        stored, is_deleted = self.store.read(), self.store.is_deleted
        marks = match_photos(stored, self.folder)
        marks = dataclasses.replace(marks, id=marks.id or uuid.uuid4().hex)
        if marks != stored or is_deleted:
            self.store.write(marks)
        if moved := count_renamed(stored, marks):
            self.notices.append(f"The marks followed {counted(moved, 'photograph')} to a new name.")
        if is_deleted:
            self.notices.append(
                f"{self.store.path} was deleted, and has been written again. "
                "To start afresh, stop `detector teach` before you delete it."
            )

    def _import(self, source: Path, may_copy: bool = True) -> None:
        marks, copied, remarks = import_annotations(self.store.read(), source, self.folder)
        if copied and may_copy:
            self.store.write(marks)
            self.notices.append(f"Copied the boxes of {counted(copied, 'image')} from {source}.")
        self.importable = 0 if may_copy else copied
        self.notices += [each for each in remarks if each not in self.notices]

    def _look_for_annotations(self) -> None:
        """Copy them only into a new marks file. Later ones may well be this model's own output."""
        source, files = find_annotations(self.folder)
        own = self.store.path.resolve()
        stamps = {file: stamp(file) for file in files if file != own}
        if not self._finds_annotations or stamps == self._annotation_stamps:
            return
        self._annotation_stamps, self.importable = stamps, 0
        try:
            if stamps:
                self._import(source, may_copy=not own.exists())
        except DetectorError as error:
            self.notices.append(f"No annotations were copied; --boxes can name them. {error}")

    def _take_up(self, marks: Marks) -> None:
        before, self._marks = self._marks, marks
        self.version += marks is not before
        if marks.images != before.images:
            self.learner.learn(self._make_job())

    def _make_job(self) -> Job:
        return Job(self._marks, self._settings, self._may_rotate)


def _check_outputs(marks: Path, model: Path, inputs: Sequence[Path | None]) -> None:
    try:
        check_writable(marks)
    except DetectorError as error:
        raise DetectorError(f"{error} Give --marks and -o a place elsewhere.") from error
    if model.resolve() == marks.resolve():
        raise DetectorError("The model and the marks need a file each. Name them apart.")
    check_model_destination(model, inputs)
