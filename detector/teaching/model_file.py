"""The model on disk. Teaching signs what it writes, and replaces nothing else."""

import zipfile
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from detector.detection.detector import Detector, load
from detector.errors import DetectorError, ModelError
from detector.runtime.files import write_atomically
from detector.teaching.marks import Marks


class Signature(msgspec.Struct, frozen=True):
    """What a model was trained from. It is the comment of the file's zip archive."""

    marks_id: str
    marks_digest: str  # empty if it learned only some of the marks
    settings_digest: str
    label_ids: dict[str, str]  # for each of the model's labels
    is_full: bool  # or else from a quick round


@dataclass(frozen=True, eq=False)
class TaughtModel:
    detector: Detector
    signature: Signature

    def present_names(self, marks: Marks) -> dict[str, str]:
        """Return what each of its labels is called now, leaving out those that were deleted."""
        ids = self.signature.label_ids
        return {label: marks.label_ids[id] for label, id in ids.items() if id in marks.label_ids}


def choose_path(wanted: Path, marks_id: str) -> Path:
    """Return `wanted` or, if a model from elsewhere has that name, a numbered name beside it."""
    paths = (wanted.with_stem(f"{wanted.stem}-{n}") if n > 1 else wanted for n in count(1))
    return next(
        path
        for path in paths
        if not (path.is_file() and path.stat().st_size) or _read_signature(path, marks_id)
    )


def load_model(path: Path, marks_id: str) -> TaughtModel | None:
    with suppress(ModelError):  # the marks will give another
        if signature := _read_signature(path, marks_id):
            return TaughtModel(load(path), signature)
    return None


def save_model(model: TaughtModel, wanted: Path) -> Path:
    """Write the model, and return its path."""
    if not wanted.parent.is_dir():
        raise DetectorError(f"Cannot save the model: {wanted.parent} is out of reach.")
    with TemporaryDirectory() as scratch:
        model.detector.save(unsigned := Path(scratch, "model.npz"))
        with zipfile.ZipFile(unsigned, "a") as archive:
            archive.comment = msgspec.json.encode(model.signature)
        with write_atomically(path := choose_path(wanted, model.signature.marks_id)) as stream:
            stream.write(unsigned.read_bytes())
    return path


def _read_signature(path: Path, marks_id: str) -> Signature | None:
    with suppress(OSError, ValueError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        signature = msgspec.json.decode(archive.comment, type=Signature)
        return signature if signature.marks_id == marks_id else None
    return None
