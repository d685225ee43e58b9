"""The page's requests, each passed on to a `Session`. An image is named, and never a path."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Annotated, Any

import msgspec
from fastapi import Body, Depends, FastAPI, HTTPException, Request, Response

from detector.errors import DetectorError
from detector.teaching.marks import Edit, Marks
from detector.teaching.session import Session
from detector.teaching.store import StoreError
from detector.web.hosting import LocalOnly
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
    "X-Content-Type-Options": "nosniff",
}

Text = Annotated[str, Body(embed=True)]


def make_app(session: Session) -> LocalOnly:
    app = FastAPI(openapi_url=None)
    app.middleware("http")(_with_headers)
    app.exception_handler(DetectorError)(_refuse)
    files = {file.name: file for file in _STATIC.iterdir() if file.suffix in _MEDIA_TYPES}

    def check_folder(request: Request) -> None:
        """A tab may outlive its server, and find another one on that port."""
        if request.query_params.get("folder") != views.folder_id(session):
            raise HTTPException(409, "Another folder is being taught here now. Reload the page.")

    same_folder = [Depends(check_folder)]

    @app.get("/api/folder")
    def folder() -> Response:
        return _json(views.folder(session))

    @app.get("/api/status", dependencies=same_folder)
    def status(image: str | None = None) -> Response:
        return _json(views.status(session, image))

    @app.get("/api/overview", dependencies=same_folder)
    def overview() -> Response:
        return _json(views.overview(session))

    @app.get("/api/picture", dependencies=same_folder)
    def picture(image: str, small: bool = False) -> Response:
        return Response(views.picture(session, image, small), media_type="image/jpeg")

    @app.get("/api/proposals", dependencies=same_folder)
    def proposals(image: str) -> Response:
        return _json(session.proposals(image))

    @app.get("/api/marks", dependencies=same_folder)
    def marks(image: str) -> Response:
        return _json(views.image_marks(session, image))

    @app.post("/api/marks", dependencies=same_folder)
    def edit(image: str, edit: Annotated[Edit, Depends(_read_edit)]) -> Response:
        session.edit(image, edit)
        return marks(image)

    @app.post("/api/labels/add", dependencies=same_folder)
    def add_label(label: Text) -> Response:
        return changed(lambda marks: marks.with_labels([label]))

    @app.post("/api/labels/rename", dependencies=same_folder)
    def rename_label(label: Text, to: Text) -> Response:
        return changed(lambda marks: marks.renamed(label, to))

    @app.post("/api/labels/remove", dependencies=same_folder)
    def remove_label(label: Text) -> Response:
        return changed(lambda marks: marks.without_label(label))

    def changed(change: Callable[[Marks], Marks]) -> Response:
        session.change(change)
        return overview()

    @app.post("/api/train", dependencies=same_folder)
    def train(deep: Annotated[bool, Body(embed=True)]) -> Response:
        session.retrain(deep)
        return status()

    @app.get("/")
    @app.get("/{name}")
    def static(name: str = "index.html") -> Response:
        if name not in files:
            raise HTTPException(404)
        return Response(files[name].read_bytes(), media_type=_MEDIA_TYPES[files[name].suffix])

    return LocalOnly(app)


async def _read_edit(request: Request) -> Edit:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > _MAX_EDIT_BYTES:
            raise HTTPException(413, f"An edit may have {_MAX_EDIT_BYTES >> 20} MB at most.")
    try:
        return msgspec.json.decode(body, type=Edit)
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
