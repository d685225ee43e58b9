"""The image and the form fields of a request, read within limits."""

import asyncio
from typing import NamedTuple

from fastapi import HTTPException, Request
from python_multipart.exceptions import FormParserError
from starlette.datastructures import UploadFile
from starlette.requests import ClientDisconnect
from starlette.types import Message

UPLOAD_SECONDS = 30  # a client that stalls would otherwise keep its place in the queue


class Upload(NamedTuple):
    image: bytes
    fields: list[tuple[str, str | UploadFile]]  # without those that were left blank


async def read_upload(request: Request, max_bytes: int) -> Upload:
    """Read the body or, in a form, the file called `image` and the other fields."""
    too_large = f"The request is past the limit of {max_bytes / 1e6:g} MB."
    if int(request.headers.get("content-length", 0)) > max_bytes:
        raise HTTPException(413, too_large)
    received = 0

    async def receive() -> Message:
        nonlocal received
        message = await request.receive()
        if (received := received + len(message.get("body", b""))) > max_bytes:
            raise HTTPException(413, too_large)
        return message

    try:
        async with asyncio.timeout(UPLOAD_SECONDS):
            return await _read_body(Request(request.scope, receive))
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, f"The image did not arrive in {UPLOAD_SECONDS} seconds.") from None
    except FormParserError as error:
        raise HTTPException(400, f"The multipart form is damaged: {error}.") from error


async def _read_body(request: Request) -> Upload:
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        return Upload(await request.body(), [])
    async with request.form() as form:
        match form.getlist("image"):
            case [UploadFile() as file]:
                fields = [(k, value) for k, value in form.multi_items() if k != "image" and value]
                return Upload(await file.read(), fields)
        raise HTTPException(400, "The form must have one file called `image`, with a file name.")
