"""A model behind HTTP."""

import asyncio
import math
import os
import secrets
from collections.abc import Callable, Iterator, Sequence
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
from pydantic import ValidationError

from detector import __version__
from detector.detection.detector import Detector
from detector.detection.search import Search
from detector.detection.views import name_scale
from detector.errors import Cancelled, DetectorError, SettingsError
from detector.io.images.files import image_size, read_array
from detector.pipeline.finder import Finder
from detector.pipeline.inspection import Inspection
from detector.reporting.description import describe
from detector.runtime.deadline import Deadline
from detector.runtime.threads import limit_threads, thread_count
from detector.web.hosting import LocalOnly
from detector.web.reloading import WarmModel
from detector.web.schemas import IMAGE_BODY, REFUSALS, REPEATABLE, Answer, Options
from detector.web.uploads import read_upload


@dataclass(frozen=True)
class Limits:
    megabytes: float  # of a request
    megapixels: float
    queue: int  # requests that wait for a thread
    seconds: float  # of the search in one image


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
        exception_handlers={
            DetectorError: _refuse_input,
            RequestValidationError: _refuse_parameter,
        },
    )
    if token:  # a page must know it, so any page may try
        app.add_middleware(
            CORSMiddleware, allow_origins=["*"], allow_methods=["*"], allow_headers=["*"]
        )
    else:
        app.add_middleware(LocalOnly)
    guards = [_require_token(token)] if token else []

    @app.post(
        "/detect",
        dependencies=guards,
        response_model=Answer,
        responses=REFUSALS,
        openapi_extra={"requestBody": IMAGE_BODY},
    )
    async def detect(request: Request, _: Annotated[Options, Query()]) -> Response:
        """Find, measure and count the objects in one image, and pass or fail it."""
        deadline = Deadline(limits.seconds)

        def work() -> bytes:
            detector = model.current()  # before the clock starts, since it may load a new one
            answer = deadline.run(_search, detector, image, options, limits, workers.fair_share)
            return msgspec.json.encode(answer)

        with workers.reserve_place():
            image, fields = await read_upload(request, round(limits.megabytes * 1e6))
            options = _parse_options([*request.query_params.multi_items(), *fields])
            searching = asyncio.create_task(workers.run(work))
            leaving = asyncio.ensure_future(request.receive())  # only a disconnection can follow
            try:
                await asyncio.wait([searching, leaving], return_when=asyncio.FIRST_COMPLETED)
                if not searching.done():
                    raise HTTPException(408, "The client has left.")
                return Response(searching.result(), media_type="application/json")
            except asyncio.CancelledError:  # by uvicorn, which would log a traceback
                raise HTTPException(503, "The server is stopping. Try again.") from None
            finally:
                for each in (searching, leaving, deadline):
                    each.cancel()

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
        self._pool = ThreadPoolExecutor(threads, thread_name_prefix="detector-service")
        self._threads, self._places, self._taken = threads, threads + queue, 0
        self._free = asyncio.Semaphore(threads)

    @property
    def fair_share(self) -> int:
        """A lone request gets every thread; of many, each gets one."""
        return max(1, self._threads // max(1, self._taken))

    @contextmanager
    def reserve_place(self) -> Iterator[None]:
        """Taken before the upload, so that the bodies in memory are bounded too."""
        if self._taken >= self._places:
            raise HTTPException(503, "The queue is full. Try again.", {"Retry-After": "1"})
        self._taken += 1
        try:
            yield
        finally:
            self._taken -= 1

    async def run(self, work: Callable[[], bytes]) -> bytes:
        async with self._free:  # the pool's own queue would keep an abandoned request's image
            return await asyncio.get_running_loop().run_in_executor(self._pool, work)


def _parse_options(parameters: Sequence[tuple[str, object]]) -> Options:
    names = [name for name, _ in parameters]
    single = (name for name in Options.model_fields if name not in REPEATABLE)
    if twice := [name for name in single if names.count(name) > 1]:
        raise SettingsError(f"{twice[0]} is given more than once. Give it once, in query or form.")
    lists = {name: [value for key, value in parameters if key == name] for name in REPEATABLE}
    try:
        return Options.model_validate(dict(parameters) | lists)
    except ValidationError as error:
        raise RequestValidationError(error.errors()) from error


def _search(
    detector: Detector, image: bytes, options: Options, limits: Limits, jobs: int
) -> dict[str, Any]:
    width, height = image_size(image)
    sizes = options.min_size, options.max_size
    search = detector.make_search(options.threshold, *sizes, options.scale)
    growth = _enlargement(search)
    if width * height * growth > limits.megapixels * 1e6:
        enlarged = ", once enlarged for so small a size or scale," * (growth > 1)
        limit = f"the limit of {limits.megapixels:g} megapixels"
        raise HTTPException(413, f"The image of {width}×{height}{enlarged} is past {limit}.")
    rules = options.model_dump(include={"region", "expect", "only", "pixel_size"})
    inspection = Inspection(detector, **rules)
    try:
        with limit_threads(jobs):
            finding = Finder(search, inspection).examine(read_array(image))
    except Cancelled:
        raise HTTPException(
            413,
            f"Searching the image of {width}×{height} would take over the limit of "
            f"{limits.seconds:g} seconds. Send a smaller one, or raise --max-seconds.",
        ) from None
    answer: dict[str, Any] = {"width": width, "height": height}
    if (scale := name_scale(finding.view.scale)) != "1":
        answer["scale"] = scale
    answer["detections"] = inspection.list_detections(finding.found)
    return answer | inspection.describe(inspection.count(finding.found, warning=finding.warning))


def _enlargement(search: Search) -> float:
    """Return by how much a given scale, or a size below the model's, multiplies the pixels."""
    x, y = search.scale or (1, 1)
    smallest = min(each.generator.min_size for each in search.model.templates)
    zoom = max(smallest * y / (search.min_size or search.max_size or math.inf), 1)
    return max(zoom * zoom / (x * y), 1)


def _require_token(token: str) -> Any:
    bearer = Depends(HTTPBearer(auto_error=False))

    async def check(given: Annotated[HTTPAuthorizationCredentials | None, bearer]) -> None:
        if not (given and secrets.compare_digest(given.credentials.encode(), token.encode())):
            remedy = "Send the token in the header `Authorization: Bearer TOKEN`."
            raise HTTPException(401, remedy, {"WWW-Authenticate": "Bearer"})

    return Depends(check)


async def _refuse_input(request: Request, error: DetectorError) -> Response:
    return JSONResponse({"detail": str(error)}, 422 if isinstance(error, SettingsError) else 400)


async def _refuse_parameter(request: Request, error: RequestValidationError) -> Response:
    causes = " ".join(f"{each['loc'][-1]}: {each['msg']}." for each in error.errors())
    known = ", ".join(Options.model_fields)
    return JSONResponse({"detail": f"{causes} The parameters are {known}."}, 422)
