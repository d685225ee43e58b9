"""The page's requests, each passed on to a `Session`. An image is named, and never a path."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Annotated, Any

import msgspec
from fastapi import Body, Depends, FastAPI, HTTPException, Request, Response

from detector.errors import DetectorError
from detector.teaching import labels, matching
from detector.teaching.edits import Edit
from detector.teaching.marks import Photo
from detector.teaching.session import Session
from detector.teaching.store import StoreError
from detector.web.hosting import LocalOnly, SecretPath
from detector.web.teach import views
from detector.wording import encodable

_STATIC = Path(__file__).with_name("static")
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_MAX_EDIT_BYTES = 8 << 20
_HEADERS = {
    "Cache-Control": "no-store",  # the same port may serve another folder tomorrow
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob: data:; "
    "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # the address is secret
    "X-Content-Type-Options": "nosniff",
}

Text = Annotated[str, Body(embed=True, max_length=1000)]
Keys = Annotated[set[str], Body(embed=True)]


class _SentEdit(msgspec.Struct, forbid_unknown_fields=True):
    photo: Photo  # that was on show
    edit: Edit  # with the ids of labels


def make_app(session: Session, secret: str) -> SecretPath:
    app = FastAPI(openapi_url=None)
    app.middleware("http")(_with_headers)
    app.exception_handler(DetectorError)(_refuse)
    files = {file.name: file for file in _STATIC.iterdir() if file.suffix in _MEDIA_TYPES}

    @app.get("/api/folder")
    def folder() -> Response:
        return _json(views.folder(session))

    @app.get("/api/status")
    def status(image: str | None = None) -> Response:
        return _json(views.status(session, image))

    @app.get("/api/overview")
    def overview() -> Response:
        return _json(views.overview(session))

    @app.get("/api/picture")
    def picture(image: str, small: bool = False) -> Response:
        return Response(views.picture(session, image, small), media_type="image/jpeg")

    @app.get("/api/proposals")
    def proposals(image: str) -> Response:
        return _json(views.proposals(session, image))

    @app.get("/api/marks")
    def marks(image: str) -> Response:
        return _json(views.image_marks(session, image))

    @app.post("/api/marks")
    def edit(image: str, sent: Annotated[_SentEdit, Depends(_read_edit)]) -> Response:
        session.edit_with_label_ids(image, sent.edit, sent.photo)
        is_still_there = session.folder.try_to_identify(image) == sent.photo
        return marks(image) if is_still_there else _json(None)

    @app.post("/api/labels/add")
    def add_label(id: Text, name: Text) -> Response:
        session.change(lambda marks: labels.add_label(marks, id, name))
        return overview()

    @app.post("/api/labels/rename")
    def rename_label(id: Text, name: Text) -> Response:
        session.change(lambda marks: labels.rename_label(marks, labels.find_label(marks, id), name))
        return overview()

    @app.post("/api/labels/remove")
    def remove_label(id: Text, into: Annotated[str | None, Body()] = None) -> Response:
        session.remove_label(id, into)
        return overview()

    @app.post("/api/labels/restore")
    def restore_label(id: Text) -> Response:
        session.restore_label(id)
        return overview()

    @app.post("/api/unmatched/adopt")
    def adopt(keys: Keys) -> Response:
        session.change(lambda marks: matching.adopt_unmatched(marks, keys, session.folder))
        return overview()

    @app.post("/api/unmatched/discard")
    def discard(keys: Keys) -> Response:
        session.change(lambda marks: matching.discard_unmatched(marks, keys))
        return overview()

    @app.post("/api/import")
    def copy_annotations() -> Response:
        session.copy_annotations()
        return overview()

    @app.post("/api/rescan")
    def rescan() -> Response:
        session.rescan()
        return _json(None)

    @app.post("/api/train")
    def train() -> Response:
        session.retrain()
        return _json(None)

    @app.get("/")
    @app.get("/{name}")
    def static(name: str = "index.html") -> Response:
        if name not in files:
            raise HTTPException(404)
        return Response(files[name].read_bytes(), media_type=_MEDIA_TYPES[files[name].suffix])

    return SecretPath(LocalOnly(app), secret)


async def _read_edit(request: Request) -> _SentEdit:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > _MAX_EDIT_BYTES:
            raise HTTPException(413, f"An edit may have {_MAX_EDIT_BYTES >> 20} MB at most.")
    try:
        return msgspec.json.decode(body, type=_SentEdit)
    except ValueError as error:
        raise HTTPException(422, f"That is not an edit: {error}.") from error


async def _with_headers(
    request: Request, answer: Callable[[Request], Awaitable[Response]]
) -> Response:
    response = await answer(request)
    response.headers.update(_HEADERS)
    return response


def _refuse(request: Request, error: Exception) -> Response:
    return _json({"detail": encodable(error)}, 503 if isinstance(error, StoreError) else 400)


def _json(content: Any, status: int = 200) -> Response:
    return Response(msgspec.json.encode(content), status, media_type="application/json")
