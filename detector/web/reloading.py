"""A model file that may be replaced while it is in use."""

import logging
import os
from pathlib import Path
from threading import Lock

from detector.detection.detector import Detector, load, warm_up
from detector.errors import DetectorError
from detector.io.stamps import stamp

log = logging.getLogger(__name__)


class WarmModel:
    """Always holds a detector that is ready: the last one that the file gave."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path, self._loading = Path(path), Lock()
        self._version = stamp(self._path)
        self._detector = self._load()

    def current(self) -> Detector:
        """The first caller to find a new file loads it. Meanwhile the others get the old one."""
        if self._loading.acquire(blocking=False):
            try:
                self._refresh()
            finally:
                self._loading.release()
        return self._detector

    def _refresh(self) -> None:
        if (version := stamp(self._path)) == self._version:
            return
        self._version = version
        try:
            self._detector = self._load()
        except DetectorError as error:  # if it is half copied, it will change again
            log.warning("%s Until then, the earlier model answers.", error)
        else:
            log.info("Loaded the new %s.", self._path)

    def _load(self) -> Detector:
        detector = load(self._path)
        warm_up(detector)
        return detector
