"""The pages of a TIFF file, at their full depth.

tifffile reads the structure, and the pixels where it can. Palettes, inks and the codecs that it
lacks, such as LZW, go to Pillow, or to OpenCV where they are deeper than 8 bits.
"""

import logging
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import IO, Any

import cv2
import numpy as np
import tifffile
from PIL import Image
from tifffile import EXTRASAMPLE, PHOTOMETRIC, TIFF

from detector.errors import ImageError
from detector.io.images.exif import Header, Turn
from detector.io.images.pixels import MAX_PIXELS, check_size, from_pillow

_PLAIN = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.RGB)
_ALPHA = {EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA}

# It remarks on every odd tag. Damage that matters is raised here.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


class Tiff:
    def __init__(self, stream: IO[bytes], name: str) -> None:
        stream.seek(0)
        self._stream, self._name = stream, name
        self._file: Any = tifffile.TiffFile(stream)

    def pages(self) -> Iterator[Any]:
        """Without the thumbnails, pyramid levels and masks that go with them."""
        is_first = True
        for page in self._file.pages:
            if not (page.keyframe.is_reduced or page.keyframe.is_mask):
                is_first = False
                yield page.aspage()
        if is_first:
            yield self._file.pages.first
        self._stream.seek(self._file.pages.next_page_offset)
        if any(self._stream.read(self._file.tiff.offsetsize)):
            raise ValueError("its last pages are missing")

    def page(self, index: int) -> Any:
        return self._file.pages[index].aspage()

    def header(self, page: Any) -> Header:
        turn = Turn.from_exif(page.tags.valueof("Orientation"))
        check_size(page.imagewidth, page.imagelength, self._name)
        if max(page.size, np.prod(page.chunks, dtype=float)) > 4 * MAX_PIXELS:
            raise ImageError(f"Cannot use {self._name}: it has too many bands. Save up to four.")
        return Header(turn.size((page.imagewidth, page.imagelength)), turn)

    def decode(self, page: Any) -> np.ndarray:
        """Upright: grey or RGB, and then alpha if it has that."""
        turn = self.header(page).turn
        ends = map(sum, zip(page.dataoffsets, page.databytecounts, strict=False))
        if max(ends) > self._file.filehandle.size:
            raise ValueError("its last rows are missing")
        is_plain, is_deep = page.photometric in _PLAIN, page.bitspersample > 8
        if is_plain and _has_codec(page):
            with suppress(ImportError):  # it lists codecs that only a later Python has
                return turn.pixels(_as_shown(page, _bands(page)))
        if is_deep and page.shaped[0] > 1:  # the other two would scramble separate planes
            raise ImageError(
                f"Cannot read {self._name}: its colours lie in separate planes, in a form that "
                "needs more codecs (pip install imagecodecs). Or save it as interleaved RGB."
            )
        # Both turn it upright as they decode it.
        if not (is_plain and is_deep):
            self._by_pillow.seek(page.index)
            return from_pillow(self._by_pillow)
        only = (page.index, page.index + 1)
        [array] = cv2.imdecodemulti(self._content, cv2.IMREAD_UNCHANGED, None, only)[1]
        bands = array[..., None] if array.ndim == 2 else array[..., [2, 1, 0, 3][: array.shape[2]]]
        return _as_shown(page, bands)

    @cached_property
    def _by_pillow(self) -> Image.Image:
        self._stream.seek(0)
        return Image.open(self._stream, formats=["TIFF"])

    @cached_property
    def _content(self) -> np.ndarray:
        self._stream.seek(0)
        return np.frombuffer(self._stream.read(), np.uint8)


def _has_codec(page: Any) -> bool:
    return (
        page.bitspersample in (8, 16, 32, 64)
        and page.compression in TIFF.DECOMPRESSORS
        and page.compression not in TIFF.IMAGE_COMPRESSIONS
        and page.predictor in TIFF.UNPREDICTORS
    )


def _bands(page: Any) -> np.ndarray:
    """(h, w, bands), however they are laid out. Of a volume, the first slice."""
    array = page.asarray(squeeze=False, maxworkers=1)[:, 0]
    return array[0] if len(array) == 1 else np.moveaxis(array[..., 0], 0, -1)


def _as_shown(page: Any, bands: np.ndarray) -> np.ndarray:
    count = bands.shape[2]
    has_alpha = count in (2, 4) and _ALPHA.intersection(page.extrasamples[-1:])
    bands = bands if has_alpha else bands[..., : 3 if count >= 3 else 1]
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        grey = bands[..., 0]
        bands[..., 0] = grey.max() - grey if grey.dtype.kind == "f" else ~grey
    return bands[..., 0] if bands.shape[2] == 1 else bands
