"""What the page is told of a session. It knows labels by their ids, which outlast a renaming."""

import dataclasses
import io
import os
import shlex
import subprocess
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from msgspec.structs import replace
from PIL import Image

from detector.errors import ImageError
from detector.evaluation.held_out import HeldOutMetrics, held_out_metrics
from detector.teaching.assessment import describe_curve, drop_foreign_advice, judge_model
from detector.teaching.learner import Status
from detector.teaching.marks import Box, ImageMarks, Marks, digest
from detector.teaching.matching import may_fit, unmatched_key
from detector.teaching.model_file import TaughtModel
from detector.teaching.session import Session
from detector.wording import encodable

_LONGEST_SIDE, _THUMBNAIL_SIDE = 8192, 128  # pixels; browsers give up on much more


def folder(session: Session) -> dict[str, Any]:
    return {
        "name": encodable(session.folder.path.name),
        "images": session.folder.names,
        "is_new": session.is_new,
    }


def overview(session: Session) -> dict[str, Any]:
    marks = session.marks()
    return {
        "listing": digest(session.folder.names),
        "labels": [
            {"ids": marks.list_ids(label), "name": label, "boxes": marks.counts[label]}
            for label in marks.labels
        ],
        "images": [
            {"name": name, "state": state, "boxes": _count_by_id(image, marks)}
            for name, image in marks.images.items()
            if (state := marks.state(name))
        ],
        "unmatched": [
            {
                "key": unmatched_key(name, image),
                "name": name,
                "boxes": len(image.of_kind("object")),
                "is_missing": name not in session.folder,
                "may_fit": bool(may_fit(name, image, marks, session.folder)),
            }
            for name, image in marks.unmatched
        ],
    }


def _count_by_id(image: ImageMarks, marks: Marks) -> dict[str, int]:
    return {marks.id_of[label]: count for label, count in image.count_objects().items()}


def status(session: Session, image: str | None) -> dict[str, Any]:
    """Return what changes by itself. It is small, since the page asks several times a second."""
    photo = None
    with suppress(ImageError):
        photo = session.photo(image) if image else None
    marks, activity, learner = session.marks(), session.learner.activity, session.learner.status
    return {
        "version": f"{session.id}.{session.version}",
        "sha256": photo and photo.sha256,
        "activity": activity,
        "stage": learner.stage,
        "error": learner.error and _reword(learner.error, session),
        "notes": list(filter(None, (_reword(note, session) for note in learner.notes))),
        "notices": list_notices(session),
        "importable": session.importable,
        "model": learner.model and _describe_model(learner.model, learner, marks, session),
        "files": _describe_files(session),
        "next": session.suggestions.after(image, marks),
        "unreadable": list(session.suggestions.unreadable),
    }


def list_notices(session: Session) -> list[str]:
    notices = [_reword(notice, session) for notice in session.notices]
    if session.output != session.wanted_output:
        notices.append(
            f"{encodable(session.wanted_output)} is not known to come from these marks, and is "
            f"left as it is. The model is saved as {encodable(session.output.name)}."
        )
    return notices


def _reword(message: str, session: Session) -> str:
    return drop_foreign_advice(encodable(message.replace(f"{session.folder.path}{os.sep}", "")))


def _describe_model(
    model: TaughtModel, learner: Status, marks: Marks, session: Session
) -> dict[str, Any]:
    names = model.present_names(marks)
    metrics = [
        dataclasses.replace(each, label=names[each.label])
        for each in _measure(model)
        if each.label in names and each.ap is not None
    ]
    job = session.learner.job
    return {
        "number": f"{session.id}.{learner.number}",
        "images": len(model.detector.model.fingerprints),
        "is_saved": learner.is_saved,
        "is_current": bool(job and job.is_learned_by(model)),
        "is_full": model.signature.is_full,
        "figures": [each.to_dict() | {"label": marks.id_of[each.label]} for each in metrics],
        "verdict": judge_model(metrics, marks)._asdict(),
        "curve": describe_curve(learner.curve, marks),
    }


@lru_cache(1)
def _measure(model: TaughtModel) -> list[HeldOutMetrics]:
    return held_out_metrics(model.detector.model)


def _describe_files(session: Session) -> dict[str, str]:
    marks, model, images = (
        session.store.path.resolve(),
        session.output.resolve(),
        session.folder.path,
    )
    elsewhere: list[str | Path] = [] if marks.parent == images else ["--images", images]
    given = {name: session.options.get(name) for name in ("config", "features", "rotation")}
    options = [f"--{name}={value}" for name, value in given.items() if value is not None]
    thorough = ["--effort", "thorough", "-o", model.with_stem(f"{model.stem}-thorough")]
    return {
        "marks": encodable(marks),
        "model": encodable(model),
        "detect": _format_command("detect", model, images),
        "train": _format_command("train", "--boxes", marks, *elsewhere, *options, *thorough),
    }


def _format_command(*arguments: object) -> str:
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    return join(["detector", *map(encodable, arguments)])


def image_marks(session: Session, name: str) -> dict[str, Any]:
    """Also gives the boxes of an earlier photograph of this name, if they may fit."""
    photo, marks = session.photo(name), session.marks()
    image, state = marks.images.get(name, ImageMarks(photo)), marks.state(name)
    earlier = (
        {
            "key": unmatched_key(name, each),
            "scale": photo.size[0] / each.photo.size[0],
            "boxes": [_with_label_id(box, marks) for box in each.of_kind("object")],
        }
        for old, each in marks.unmatched
        if old == name and may_fit(name, each, marks, session.folder)
    )
    checked = image.checked
    return {
        "photo": photo,
        "boxes": {id: _with_label_id(box, marks) for id, box in image.boxes.items()},
        "checked": None if checked is None else [marks.id_of[label] for label in checked],
        "done": state == "done",
        "unchecked": marks.unchecked(name) if state == "unchecked" else [],
        "earlier": next(earlier, None),
    }


def proposals(session: Session, name: str) -> list[Any]:
    found, marks = session.proposals(name), session.marks()
    found = [each for each in found if each.box.label in marks.id_of]
    return [replace(each, box=_with_label_id(each.box, marks)) for each in found]


def _with_label_id(box: Box, marks: Marks) -> Box:
    return replace(box, label=box.label and marks.id_of[box.label])


def picture(session: Session, name: str, is_small: bool) -> bytes:
    """Encode the pixels that the detector sees: upright, in eight bits, whatever the format."""
    image, stream = Image.fromarray(session.pixels(name)), io.BytesIO()
    image.thumbnail((_THUMBNAIL_SIDE if is_small else _LONGEST_SIDE,) * 2)
    image.save(stream, "JPEG", quality=85 if is_small else 95, subsampling=0)
    return stream.getvalue()
