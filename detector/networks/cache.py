"""A backbone's maps, kept on disk so that training runs it only once on each image."""

import hashlib
import itertools
import os
from contextlib import suppress
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from detector.errors import DetectorError
from detector.networks.backbone import Backbone
from detector.runtime.files import write_atomically

MAX_BYTES = 4 << 30
_WRITES_TO_A_TRIM = 20  # which lists the whole folder
_writes = itertools.count()


def folder() -> Path:
    return Path(os.environ.get("DETECTOR_CACHE_DIR") or user_cache_path("detector")) / "maps"


def cached_run(backbone: Backbone, pixels: np.ndarray) -> np.ndarray:
    """A cache that is damaged, full or read-only only costs time."""
    digest = hashlib.sha256(f"{backbone.checksum} {pixels.shape}".encode())
    digest.update(np.ascontiguousarray(pixels).data)
    path = folder() / f"{digest.hexdigest()[:32]}.npy"
    with suppress(OSError, ValueError, EOFError):
        cells = np.load(path)
        with suppress(OSError):
            path.touch()
        return cells
    cells = backbone.run(pixels)
    with suppress(OSError, DetectorError):
        with write_atomically(path) as stream:
            np.save(stream, cells)
        if next(_writes) % _WRITES_TO_A_TRIM == 0:
            _trim(path.parent)
    return cells


def _trim(maps: Path) -> None:
    """Those that were used longest ago make room."""
    files = sorted(
        ((path.stat(), path) for path in maps.glob("*.npy")), key=lambda f: -f[0].st_mtime
    )
    totals = np.cumsum([status.st_size for status, _ in files])
    for _, path in files[np.searchsorted(totals, MAX_BYTES, side="right") :]:
        path.unlink(missing_ok=True)
