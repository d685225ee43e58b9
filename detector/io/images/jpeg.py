"""Decode JPEG files, and refuse those with lost data.

libjpeg makes up the pixels that it has no data for, and only warns. Pillow and OpenCV hide the
warning; simplejpeg raises it. But libjpeg also warns of cameras' harmless quirks, and reports only
its first warning, so a file with a quirk needs other tests.
"""

import io
import re
from collections.abc import Iterator

import numpy as np
import simplejpeg
from PIL import Image

from detector.io.images.pixels import from_pillow

_START, _END, _SCAN = b"\xff\xd8", b"\xff\xd9", b"\xff\xda"
_HUFFMAN, _BASELINE, _PROGRESSIVE = b"\xff\xc4", b"\xff\xc0", b"\xff\xc2"
_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")  # other than a restart marker
_RESTART = re.compile(rb"\xff([\xd0-\xd7])")
_LOST_DATA = re.compile("premature end|bad .* code|instead of RST|progression", re.IGNORECASE)
_ZERO_RUN = bytes(128)


def decode_jpeg(content: bytes, thumbnail: bool = False) -> np.ndarray:
    """Return grey or RGB pixels, or raise ValueError. A `thumbnail` checks as much, sooner."""
    segments = list(_split_segments(content))
    _check_scans(segments)
    content = b"".join([_START, *(part for segment in segments for part in segment), _END])
    try:
        space = simplejpeg.decode_jpeg_header(content)[2]
        space = {"Gray": "GRAY", "CMYK": "CMYK", "YCCK": "CMYK"}.get(space, "RGB")
        least = int(thumbnail)
        pixels = simplejpeg.decode_jpeg(content, space, min_height=least, min_width=least)
    except ValueError as warning:
        if _LOST_DATA.search(str(warning)):
            raise
        return _decode_despite(str(warning), content, [data for _, data in segments])
    if space == "CMYK":
        return _decode_leniently(content)
    return pixels[..., 0] if space == "GRAY" else pixels


def _split_segments(content: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Yield the first picture's segments, each with its scan's data. Stray bytes are dropped."""
    marker = _MARKER.search(content, 2)
    while marker and marker[0] not in (_START, _END):
        start, body = marker.span()
        end = body + int.from_bytes(content[body : body + 2])
        is_scan, marker = marker[0] == _SCAN, _MARKER.search(content, end)
        yield content[start:end], content[end : marker and marker.start()] if is_scan else b""


def _check_scans(segments: list[tuple[bytes, bytes]]) -> None:
    """Raise for the losses of which libjpeg may give no warning."""
    scans = [(header, data) for header, data in segments if header.startswith(_SCAN)]
    headers = {header[:2]: header for header, _ in segments}
    if frame := headers.get(_PROGRESSIVE):
        last_passes = [header for header, _ in scans if header[-2] == 63 and not header[-1] & 15]
        if len({component for each in last_passes for component in each[5:-3:2]}) < frame[9]:
            raise ValueError("its last scans are missing")
    elif _BASELINE in headers and len(scans) == 1 and _ZERO_RUN in scans[0][1].rstrip(b"\0"):
        # Zeros repeat a table's first symbol. That is a flat area only if it ends the block.
        tables = b"".join(header[4:] for header, _ in segments if header.startswith(_HUFFMAN))
        while tables and tables[0] != 0x10:  # to the first table of AC coefficients
            tables = tables[17 + sum(tables[1:17]) :]
        if not tables or tables[17]:
            raise ValueError("part of it is overwritten with zeros")


def _decode_despite(warning: str, content: bytes, scans: list[bytes]) -> np.ndarray:
    """Decode a file that drew a warning which may be harmless, or may hide a later one."""
    if any(_ZERO_RUN in each.rstrip(b"\0") for each in scans):
        raise ValueError("part of it is overwritten with zeros")
    for numbers in map(_RESTART.findall, scans):  # they count from 0 to 7, again and again
        if any(ord(number) % 8 != index % 8 for index, number in enumerate(numbers)):
            raise ValueError("some of its rows are missing")
    pixels, body = _decode_leniently(content), content.removesuffix(_END).rstrip(b"\xff")
    if body.endswith(_ZERO_RUN):
        body = body.rstrip(b"\0") + bytes(8)
    elif warning.endswith("before marker 0xd9"):  # nothing was amiss before the very end
        return pixels
    # A whole picture does not depend on what follows its data.
    if not np.array_equal(pixels, _decode_leniently(body + bytes(range(90, 250)) + _END)):
        raise ValueError("its last rows are missing")
    return pixels


def _decode_leniently(content: bytes) -> np.ndarray:
    return from_pillow(Image.open(io.BytesIO(content), formats=["JPEG"]))
