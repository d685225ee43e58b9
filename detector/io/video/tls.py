"""Verified TLS for streams. PyAV's own FFmpeg looks for root certificates where few systems do."""

import errno
import io
import re
import ssl
from http.client import HTTPException
from urllib import request
from urllib.parse import unquote, urljoin, urlsplit

import av
import certifi

UNTRUSTED = (
    "the secure connection failed. If its certificate is your own, it must name this host, and "
    "SSL_CERT_FILE must give the file of the certificate or of its issuer"
)
_MAX_SEGMENT_BYTES = 1 << 28
_LINK = re.compile(rb'(?m)^[^#\s]\S*|(?<=URI=")[^"]+')


def find_roots() -> str:
    """The file of trusted certificates: SSL_CERT_FILE, the system's, or else Mozilla's."""
    return ssl.get_default_verify_paths().cafile or certifi.where()


class PlaylistFetcher:
    """Downloads the parts of an HLS stream, to which FFmpeg does not apply its TLS options."""

    def __init__(self, address: str, timeout: float) -> None:
        parts = urlsplit(address)
        host = parts.netloc.rpartition("@")[2]
        self.address = parts._replace(netloc=host).geturl()
        passwords = request.HTTPPasswordMgrWithDefaultRealm()
        if parts.username:
            login = unquote(parts.username), unquote(parts.password or "")
            passwords.add_password(None, f"https://{host}/", *login)
        self._opener = request.build_opener(
            request.HTTPSHandler(context=ssl.create_default_context(cafile=find_roots())),
            request.HTTPBasicAuthHandler(passwords),
            request.HTTPDigestAuthHandler(passwords),
        )
        self._timeout, self._has_failed = timeout, False

    def __call__(self, url: str, flags: int, options: dict[str, str]) -> io.BytesIO:
        if self._has_failed:  # FFmpeg tries again, and PyAV prints every error but the last
            return io.BytesIO()
        try:
            return io.BytesIO(self._download(url, options))
        except (OSError, ValueError, HTTPException) as error:
            self._has_failed, cause = True, getattr(error, "reason", error)
            reason = UNTRUSTED if isinstance(cause, ssl.SSLError) else str(cause)
        raise av.FFmpegError(errno.EPROTO, reason)

    def _download(self, url: str, options: dict[str, str]) -> bytes:
        if not url.startswith("https://"):
            raise ValueError("its playlist has a part that is encrypted, or is not at https://")
        headers = {}
        if "end_offset" in options:
            headers["Range"] = f"bytes={options['offset']}-{int(options['end_offset']) - 1}"
        with self._opener.open(request.Request(url, None, headers), None, self._timeout) as answer:
            content = answer.read(_MAX_SEGMENT_BYTES)
        if content.startswith(b"#EXTM3U"):  # FFmpeg cannot know where a redirection led
            return _LINK.sub(lambda link: urljoin(answer.url.encode(), link[0]), content)
        return content
