"""What the page is told of a session."""

import hashlib
import io
import os
from functools import lru_cache
from typing import Any

from PIL import Image

from detector.detection.detector import Detector
from detector.evaluation.held_out import held_out_metrics
from detector.teaching.session import Session
from detector.wording import encodable

_LONGEST_SIDE, _THUMBNAIL_SIDE = 8192, 128  # pixels; browsers give up on much more


def folder_id(session: Session) -> str:
    places = (session.folder.path, session.store.path.absolute())
    return hashlib.sha256(b"\0".join(map(os.fsencode, places))).hexdigest()[:16]


def folder(session: Session) -> dict[str, Any]:
    return {
        "id": folder_id(session),
        "name": encodable(session.folder.path.name),
        "images": session.folder.names,
        "marks_file": encodable(session.store.path),
        "model_file": encodable(session.output),
        "is_new": session.is_new,
        "offers_deep": session.offers_deep,
    }


def overview(session: Session) -> dict[str, Any]:
    marks = session.marks()
    states = ((name, marks.state(name)) for name in marks.images if name in session.folder)
    return {
        "labels": [{"name": label, "boxes": marks.counts[label]} for label in marks.labels],
        "images": [
            {"name": name, "state": state, "boxes": len(marks.images[name].of_kind("object"))}
            for name, state in states
            if state
        ],
    }


def status(session: Session, image: str | None) -> dict[str, Any]:
    """Small, since the page asks several times a second."""
    marks, activity, learner = session.marks(), session.learner.activity, session.learner.status
    model = learner.model and {
        "number": f"{session.id}.{learner.number}",
        "images": len(learner.model.model.fingerprints),
        "is_saved": learner.is_saved,
        "figures": _figures(learner.model),
    }
    return {
        "version": f"{session.id}.{session.version}",
        "activity": activity,
        "stage": learner.stage,
        "share": learner.share,
        "error": learner.error and encodable(learner.error),
        "notes": list(map(encodable, learner.notes)),
        "model": model,
        "is_deep": session.is_deep,
        "next": session.suggestions.after(image, marks),
        "unreadable": list(session.suggestions.unreadable),
    }


@lru_cache(1)
def _figures(model: Detector) -> list[dict[str, Any]]:
    return [each.to_dict() for each in held_out_metrics(model.model)]


def image_marks(session: Session, name: str) -> dict[str, Any]:
    size, marks = session.size(name), session.marks()
    state = marks.state(name)
    return {
        "size": size,
        "boxes": marks.images[name].boxes if state else [],
        "done": state == "done",
        "unchecked": marks.unchecked(name) if state == "unchecked" else [],
    }


def picture(session: Session, name: str, is_small: bool) -> bytes:
    """The pixels that the detector sees: upright, in eight bits, whatever the file's format."""
    image, stream = Image.fromarray(session.pixels(name)), io.BytesIO()
    image.thumbnail((_THUMBNAIL_SIDE if is_small else _LONGEST_SIDE,) * 2)
    image.save(stream, "JPEG", quality=85 if is_small else 95, subsampling=0)
    return stream.getvalue()
