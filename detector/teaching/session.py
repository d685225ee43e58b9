"""A folder being taught: its marks, its learner and its proposals. Any thread may call it."""

import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from threading import Event, RLock
from typing import Any, Self

import numpy as np
from msgspec.structs import replace

from detector.config import Settings, make_settings
from detector.datasets.detections import Detections
from detector.detection.detector import Detector, load
from detector.errors import DetectorError, ImageError, ModelError
from detector.features import DEEP, GREY_FEATURES
from detector.io.destinations import check_model_destination
from detector.io.images.files import image_size, read_image
from detector.networks import backbone
from detector.runtime.files import check_writable
from detector.runtime.threads import thread_count
from detector.teaching.folder import Folder
from detector.teaching.importing import found_annotations, with_annotations
from detector.teaching.learner import Job, Learner
from detector.teaching.marks import Edit, Marks
from detector.teaching.proposals import LOWEST_SCORE, Proposal, propose, uncertainty
from detector.teaching.store import Store
from detector.teaching.suggestions import Suggestions
from detector.training.deep.network import check_deep

MARKS_NAME, MODEL_NAME = "detector-marks.json", "detector-model.npz"
_REMEMBERED = 32  # images, whose detections are kept


class Session:
    """It learns for the length of a `with` block.

    Args:
        path: the folder of images.
        output: the model file; by default in the folder.
        marks: the file of marks; by default in the folder.
        boxes: annotations to copy. A first session without any looks for some.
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
        self._may_turn = settings.get("rotation") is None and not self._settings.rotation
        check_deep(self._settings)
        self.folder = Folder(path)
        self.output, self.store = output or path / MODEL_NAME, Store(marks or path / MARKS_NAME)
        self._check_outputs([*boxes, config])
        model = self._saved_model()
        is_left_deep = bool(model and model.model.settings.is_deep and not self._settings.features)
        self.is_deep = self._settings.is_deep or (is_left_deep and self.offers_deep)
        self.is_new = not self.store.path.exists()  # until the user has changed something
        if boxes:
            self.store.update(lambda marks: with_annotations(marks, boxes, self.folder))
        elif self.is_new and (found := found_annotations(self.folder)).images:
            self.store.update(lambda _: found)
        self.suggestions = Suggestions(self.folder.names)
        self.learner = Learner(self.folder.path, self.output, model, self._look_ahead, self._jobs)
        self.id, self.version = uuid.uuid4().hex, 0  # the latter changes with the marks
        self._lock, self._seen = RLock(), Marks()
        self._job: Job | None = None
        self._detect = lru_cache(_REMEMBERED)(self._detect_anew)
        self.marks()

    @property
    def offers_deep(self) -> bool:
        return backbone.is_installed() and not self._settings.rotation

    def __enter__(self) -> Self:
        self.learner.start()
        return self

    def __exit__(self, *failure: object) -> None:
        self.learner.stop()

    def marks(self) -> Marks:
        """As they are on disk. The learner hears of any change."""
        with self._lock:
            marks = self.store.read()
            if marks is not self._seen:
                self._seen, self.version = marks, self.version + 1
                job = self._new_job()
                if not self._job or job.marks.images != self._job.marks.images:
                    self._learn(job)
            return marks

    def change(self, change: Callable[[Marks], Marks]) -> None:
        self.store.update(change)
        self.is_new = False
        self.marks()

    def edit(self, name: str, edit: Edit) -> None:
        size = self.size(name)
        self.change(lambda marks: marks.edited(name, size, edit))

    def retrain(self, is_deep: bool) -> None:
        with self._lock:
            self.is_deep = is_deep
            self._learn(self._new_job())

    def is_model_behind(self) -> bool:
        """Whether there are marks that no saved model has learned."""
        return bool(self.marks().counts) and self.learner.saved is not self._job

    def size(self, name: str) -> tuple[int, int]:
        with self._reading(name) as file:
            size, marked = image_size(file), self.marks().images.get(name)
            if marked and marked.size != size and self.marks().state(name):
                sizes = ["×".join(map(str, each)) for each in (size, marked.size)]
                raise ImageError(
                    f"{name} is {sizes[0]}, but was marked at {sizes[1]}. "
                    "Put the old image back, or give this one another name."
                )
            return size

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
            found = self._detect(model, file)
        return propose(model, found, self.marks(), name)

    def _detect_anew(self, model: Detector, file: Path) -> Detections:
        return model.detect(file, LOWEST_SCORE, jobs=self._jobs)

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

    def _new_job(self) -> Job:
        marks = self._seen
        images = {
            name: image
            for name, image in marks.images.items()
            if name in self.folder and marks.state(name)
        }
        return Job(
            Marks(marks.labels, images), _with_deep(self._settings, self.is_deep), self._may_turn
        )

    def _learn(self, job: Job) -> None:
        self._job = job
        self.learner.learn(job)

    def _check_outputs(self, inputs: Sequence[Path | None]) -> None:
        try:
            check_writable(self.store.path)
        except DetectorError as error:
            raise DetectorError(f"{error} Give --marks and -o a place elsewhere.") from error
        if self.output.resolve() == self.store.path.resolve():
            raise DetectorError("The model and the marks need a file each. Name them apart.")
        check_model_destination(self.output, inputs)
        self.store.read()

    def _saved_model(self) -> Detector | None:
        if not self.output.exists():
            return None
        if not self.store.path.exists():
            raise ModelError(
                f"{self.output} exists, and the first box would replace it. "
                "Remove it, or give another name with -o."
            )
        with suppress(ModelError):  # the marks will give another
            return load(self.output)
        return None


def _with_deep(settings: Settings, is_deep: bool) -> Settings:
    if is_deep == settings.is_deep:
        return settings
    if is_deep:
        return make_settings(settings, features=[*(settings.features or GREY_FEATURES), DEEP])
    return replace(settings.without_deep() or replace(settings, features=None), backbone=None)
