"""A model behind HTTP."""

import asyncio
import os
import secrets
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated, Any

import msgspec
from fastapi import Depends, FastAPI, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import JSONResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from detector import __version__
from detector.datasets.detections import rounded_records
from detector.detection.detector import Detector
from detector.errors import DetectorError, SettingsError
from detector.io.images.files import image_size
from detector.reporting.description import describe
from detector.runtime.threads import thread_count
from detector.web.hosting import LocalOnly
from detector.web.reloading import WarmModel
from detector.web.schemas import IMAGE_BODY, REFUSALS, Answer, Options
from detector.web.uploads import read_upload


@dataclass(frozen=True)
class Limits:
    megabytes: float  # of a request
    megapixels: float
    queue: int  # requests that wait for a thread


def create_app(
    path: str | os.PathLike[str],
    limits: Limits,
    token: str | None = None,
    jobs: int | None = None,
) -> FastAPI:
    """Without a `token`, it answers only what is addressed to this machine."""
    model, workers = WarmModel(path), _Workers(thread_count(jobs), limits.queue)
    app = FastAPI(
        title="detector",
        version=__version__,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,  # what generated clients call it
        exception_handlers={DetectorError: _bad_input, RequestValidationError: _bad_parameter},
    )
    if token:  # a page must know it, so any page may try
        app.add_middleware(
            CORSMiddleware, allow_origins=["*"], allow_methods=["*"], allow_headers=["*"]
        )
    else:
        app.add_middleware(LocalOnly)
    guards = [_demanding(token)] if token else []

    @app.post(
        "/detect",
        dependencies=guards,
        response_model=Answer,
        responses=REFUSALS,
        openapi_extra={"requestBody": IMAGE_BODY},
    )
    async def detect(request: Request, options: Annotated[Options, Query()]) -> Response:
        """Find the objects in one image."""

        def work() -> bytes:
            answer = _answer(model.current(), image, options, limits, workers.fair_share)
            return msgspec.json.encode(answer)

        with workers.place():
            image = await read_upload(request, round(limits.megabytes * 1e6))
            content = await asyncio.get_running_loop().run_in_executor(workers.pool, work)
        return Response(content, media_type="application/json")

    @app.get("/health")
    async def health() -> dict[str, str]:
        """Answers at once, however full the queue is."""
        return {"status": "ok"}

    @app.get("/model", dependencies=guards, name="model")
    def description() -> dict[str, Any]:
        """The labels, thresholds and settings, as `detector inspect --json` gives them."""
        return describe(model.current().model)

    return app


class _Workers:
    """Threads, and a queue of bounded length. Only the event loop takes and gives up places."""

    def __init__(self, threads: int, queue: int) -> None:
        self.pool = ThreadPoolExecutor(threads, thread_name_prefix="detector-service")
        self._threads, self._places, self._taken = threads, threads + queue, 0

    @property
    def fair_share(self) -> int:
        """A lone request gets every thread; of many, each gets one."""
        return max(1, self._threads // max(1, self._taken))

    @contextmanager
    def place(self) -> Iterator[None]:
        """Taken before the upload, so that the bodies in memory are bounded too."""
        if self._taken >= self._places:
            raise HTTPException(503, "The queue is full. Try again.", {"Retry-After": "1"})
        self._taken += 1
        try:
            yield
        finally:
            self._taken -= 1


def _answer(
    detector: Detector, image: bytes, options: Options, limits: Limits, jobs: int
) -> dict[str, Any]:
    width, height = image_size(image)
    # Looking for smaller objects than the model does enlarges the image.
    smallest = min(each.scales.min_size for each in detector.model.templates)
    asked = [size for size in (options.min_size, options.max_size) if size and size > 0]
    zoom = smallest / min([smallest, *asked])
    if width * zoom * height * zoom > limits.megapixels * 1e6:
        enlarged = ", once enlarged for so small a size," * (zoom > 1)
        limit = f"the limit of {limits.megapixels:g} megapixels"
        raise HTTPException(413, f"The image of {width}×{height}{enlarged} is past {limit}.")
    found = detector.detect(image, jobs=jobs, **dict(options))
    return {
        "width": width,
        "height": height,
        "detections": rounded_records(found),
        "counts": dict.fromkeys(detector.labels, 0) | found.counts(),
    }


def _demanding(token: str) -> Any:
    bearer = Depends(HTTPBearer(auto_error=False))

    async def check(given: Annotated[HTTPAuthorizationCredentials | None, bearer]) -> None:
        if not (given and secrets.compare_digest(given.credentials.encode(), token.encode())):
            remedy = "Send the token in the header `Authorization: Bearer TOKEN`."
            raise HTTPException(401, remedy, {"WWW-Authenticate": "Bearer"})

    return Depends(check)


async def _bad_input(request: Request, error: DetectorError) -> Response:
    return JSONResponse({"detail": str(error)}, 422 if isinstance(error, SettingsError) else 400)


async def _bad_parameter(request: Request, error: RequestValidationError) -> Response:
    causes = " ".join(f"{each['loc'][-1]}: {each['msg']}." for each in error.errors())
    known = ", ".join(Options.model_fields)
    return JSONResponse({"detail": f"{causes} The parameters are {known}."}, 422)
