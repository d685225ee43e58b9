"""The image in a request, read within limits."""

import asyncio

from fastapi import HTTPException, Request
from python_multipart.exceptions import FormParserError
from starlette.datastructures import UploadFile
from starlette.requests import ClientDisconnect
from starlette.types import Message

UPLOAD_SECONDS = 30  # a client that stalls would otherwise keep its place in the queue


async def read_upload(request: Request, max_bytes: int) -> bytes:
    """The body or, in a form, the file called `image`."""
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
            return await _image(Request(request.scope, receive))
    except (TimeoutError, ClientDisconnect):
        raise HTTPException(408, f"The image did not arrive in {UPLOAD_SECONDS} seconds.") from None
    except FormParserError as error:
        raise HTTPException(400, f"The multipart form is damaged: {error}.") from error


async def _image(request: Request) -> bytes:
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        return await request.body()
    async with request.form() as form:
        match form.getlist("image"):
            case [UploadFile() as file]:
                return await file.read()
        raise HTTPException(400, "The form must have one file called `image`, with a file name.")
