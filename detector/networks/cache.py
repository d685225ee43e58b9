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
from detector.runtime.files import make_private_folder, write_atomically

MAX_BYTES = 4 << 30
_WRITES_TO_A_TRIM = 20  # which lists the whole folder
_writes = itertools.count()


def cached_run(backbone: Backbone, pixels: np.ndarray) -> list[np.ndarray]:
    """Run the backbone, unless its maps are on disk. An unusable cache only costs time."""
    digest = hashlib.sha256(f"{backbone.checksum} {pixels.shape}".encode())
    digest.update(np.ascontiguousarray(pixels).data)
    try:
        path = _make_private_folder() / f"{digest.hexdigest()[:32]}.maps"
    except OSError:
        return backbone.run(pixels)
    with suppress(OSError, ValueError, EOFError):
        os.utime(path)
        with path.open("rb") as stored:
            return [np.load(stored) for _ in range(np.load(stored))]
    maps = backbone.run(pixels)
    with suppress(OSError, DetectorError):
        with write_atomically(path) as stream:
            for each in (np.array(len(maps)), *maps):
                np.save(stream, each)
        if next(_writes) % _WRITES_TO_A_TRIM == 0:
            _trim(path.parent)
    return maps


def _make_private_folder() -> Path:
    """Maps reveal the images, and planted ones would change the model."""
    maps = Path(os.environ.get("DETECTOR_CACHE_DIR") or user_cache_path("detector")) / "maps"
    return make_private_folder(maps)


def _trim(maps: Path) -> None:
    """Delete the least recently used maps, until the rest fit in `MAX_BYTES`."""
    files = sorted(
        ((path.stat(), path) for path in maps.glob("[!.]*")), key=lambda f: -f[0].st_mtime
    )
    totals = np.cumsum([status.st_size for status, _ in files])
    for _, path in files[np.searchsorted(totals, MAX_BYTES, side="right") :]:
        path.unlink(missing_ok=True)
