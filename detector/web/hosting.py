"""What both servers need: a socket, uvicorn, and guards against other sites and users."""

import asyncio
import errno
import hmac
import ipaddress
import logging
import os
import re
import secrets
import signal
import socket
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import uvicorn
from platformdirs import user_cache_path
from starlette.datastructures import Headers
from starlette.responses import JSONResponse, RedirectResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from uvicorn.protocols.http.h11_impl import H11Protocol

from detector.errors import DetectorError, SettingsError
from detector.runtime.files import make_private_folder, write_atomically

log = logging.getLogger(__name__)

LOOPBACK = "127.0.0.1"
IDLE_SECONDS = 10.0  # for a client to send a request's headers, or to read on in an answer
_SECONDS_TO_FINISH = 30  # for the requests under way when the server is told to stop
_BACKLOG = 2048


def listen(host: str = LOOPBACK, port: int = 0) -> socket.socket:
    """A socket that takes connections from now on. Port 0 is any that is free."""
    if not 0 <= port <= 65535:
        raise SettingsError(f"The port is {port}; give 1 to 65535, or 0 for any that is free.")
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise SettingsError(f"Port {port} is in use. Give another with --port.") from error
        raise SettingsError(f"Cannot listen on {host}: {error.strerror}.") from error
    # Connections inherit this. Without it, each answer on one that is kept alive waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return _Listener(fileno=listener.detach())


class _Listener(socket.socket):
    """Turns connections away before descriptors run out, which would break every request."""

    _has_warned = False

    def accept(self) -> tuple[socket.socket, Any]:  # never called on Windows
        connection, address = super().accept()
        # A new descriptor is the lowest that is free, so its number says how many are in use.
        if connection.fileno() < 0.75 * os.sysconf("SC_OPEN_MAX"):
            return connection, address
        connection.close()
        if not self._has_warned:
            log.warning("Too many connections: closing new ones. `ulimit -n` raises the limit.")
            self._has_warned = True
        raise ConnectionAbortedError  # which asyncio passes over in silence


class _Connection(H11Protocol):
    """Closes once the client is idle. Uvicorn times only the silence after an answer."""

    _timer: asyncio.TimerHandle

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_timer()

    def on_response_complete(self) -> None:
        super().on_response_complete()
        self._timer.cancel()
        self._start_timer()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def _start_timer(self) -> None:
        unsent = self.transport.get_write_buffer_size()
        self._timer = self.loop.call_later(IDLE_SECONDS, self._close_if_idle, unsent)

    def _close_if_idle(self, unsent_before: int) -> None:
        unsent = self.transport.get_write_buffer_size()
        is_our_turn = self.cycle and not self.cycle.response_complete and not unsent
        if is_our_turn or unsent != unsent_before:
            self._start_timer()
        else:
            self.transport.abort()


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def is_loopback(host: str) -> bool:
    """Whether a name or address means this machine alone. No name is looked up."""
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def run(app: ASGIApp, listener: socket.socket) -> None:
    """Serve until SIGINT, SIGTERM or SIGHUP, finish the requests under way, and return."""
    server = make_server(app)
    with ExitStack() as stack:
        # Uvicorn passes the signal on once it has stopped, which would otherwise kill the process.
        hangup = getattr(signal, "SIGHUP", signal.SIGTERM)  # Windows has none, and nohup ignores it
        for each in {signal.SIGINT, signal.SIGTERM, hangup}:
            if each.name == "SIGHUP" and signal.getsignal(each) is signal.SIG_IGN:
                continue
            stack.callback(signal.signal, each, signal.signal(each, server.handle_exit))
        server.run([listener])


def make_server(app: ASGIApp) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        loop="asyncio",  # uvloop would go round `_Listener.accept`
        http=_Connection,
        log_level="error",
        access_log=False,
        server_header=False,
        proxy_headers=False,
        ws="none",
        backlog=_BACKLOG,
        timeout_graceful_shutdown=_SECONDS_TO_FINISH,
    )
    return uvicorn.Server(config)


class LocalOnly:
    """Middleware for a server on loopback, which any site open in the user's browser can reach.

    Such a site shows in `Origin`, or in `Host` if it has pointed its own name at this machine. The
    port in `Host` is free, so that a tunnel works.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = scope["type"] == "http" and _find_refusal(Headers(scope=scope))
        app = JSONResponse({"detail": refusal}, 403) if refusal else self._app
        await app(scope, receive, send)


def _find_refusal(headers: Headers) -> str | None:
    host = headers.get("host", "")
    if not is_loopback(re.sub(r":\d+$", "", host)):
        return "This server answers only to localhost, and the Host header names something else."
    if headers.get("origin", f"http://{host}").lower() != f"http://{host}".lower():
        return "This server does not answer the pages of other sites."
    return None


def derive_secret(*purpose: object) -> str:
    """Return a secret that is the same each time that this user asks for this purpose."""
    cache = Path(os.environ.get("DETECTOR_CACHE_DIR") or user_cache_path("detector"))
    try:
        file = make_private_folder(cache / "keys") / "addresses"
        if not file.exists():
            with write_atomically(file) as stream:
                stream.write(secrets.token_bytes(32))
        return hmac.new(file.read_bytes(), ascii(purpose).encode(), "sha256").hexdigest()[:32]
    except OSError as error:
        raise DetectorError(
            f"Cannot keep a key in {cache}: {error}. Set DETECTOR_CACHE_DIR to your own folder."
        ) from error


class SecretPath:
    """Middleware that serves only under /SECRET/, since every account can reach loopback.

    A browser's command line is public too. It gets /TICKET, which leads to the secret only once.
    """

    def __init__(self, app: ASGIApp, secret: str) -> None:
        self._app, self.secret = app, secret
        self.ticket, self._is_ticket_used = secrets.token_hex(16), False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        first, slash, rest = scope["path"].removeprefix("/").partition("/")
        is_secret, is_ticket = (
            hmac.compare_digest(first.encode(errors="replace"), each.encode())
            for each in (self.secret, self.ticket)
        )
        if is_secret and slash:
            return await self._app({**scope, "path": f"/{rest}"}, receive, send)
        if is_secret or (is_ticket and not self._is_ticket_used):
            self._is_ticket_used |= is_ticket
            return await RedirectResponse(f"/{self.secret}/")(scope, receive, send)
        refusal = "Open the whole address that the command printed. This one is not served here."
        await JSONResponse({"detail": refusal}, 403)(scope, receive, send)
