"""Read the images in a TIFF file at their full depth, with tifffile and imagecodecs.

Palettes and other colour spaces go to Pillow: tifffile neither converts them to RGB, nor decodes
subsampled YCbCr.
"""

import logging
import math
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import IO, Any

import numpy as np
import tifffile
from PIL import Image, UnidentifiedImageError
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from detector.errors import ImageError
from detector.io.images.exif import Header, Turn
from detector.io.images.jpeg import decode_jpeg
from detector.io.images.pixels import MAX_PIXELS, check_size, from_pillow

Page = Any  # a tifffile.TiffPage

_ALPHA = {EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA}
_GREY_OR_RGB = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.RGB)
_READ_BYTES = 1 << 20  # of compressed data at a time

# It remarks on every odd tag. Damage that matters is raised here.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


class Tiff:
    """An open file. Each of its images is one page or, from a microscope, a page per channel."""

    def __init__(self, stream: IO[bytes], name: str) -> None:
        stream.seek(0)
        self._stream, self._name = stream, name
        self._file: Any = tifffile.TiffFile(stream, _multifile=False)  # type: ignore[arg-type]

    def images(self) -> Iterator[list[Page]]:
        """Yield the pages of each image, without thumbnails, pyramid levels and masks."""
        file = self._file
        if (file.is_imagej or file.is_ome) and any(map(_has_channel_pages, file.series)):
            for series in file.series:
                yield from _group_channels(series)
            return
        count = 0
        for page in file.pages:
            if not (page.keyframe.is_reduced or page.keyframe.is_mask):
                count += 1
                yield [page.aspage()]
        if not count:
            yield [file.pages.first]
        self._stream.seek(file.pages.next_page_offset)
        stated = (file.imagej_metadata or {}).get("images", 0)
        if any(self._stream.read(file.tiff.offsetsize)) or count < stated:
            raise ValueError("its last pages are missing")

    def page(self, index: int) -> Page:
        return self._file.pages[index].aspage()

    def read_header(self, page: Page) -> Header:
        """Return a page's size and orientation, or refuse it as too large."""
        turn = Turn.from_exif(page.tags.valueof("Orientation"))
        check_size(page.imagewidth, page.imagelength, self._name)
        if max(page.size, math.prod(page.chunks)) > 4 * MAX_PIXELS:
            raise ImageError(f"Cannot use {self._name}: it has too many bands. Save up to four.")
        return Header(turn.size((page.imagewidth, page.imagelength)), turn)

    def decode(self, pages: list[Page]) -> np.ndarray:
        """Return one of `images`, upright: grey or RGB, and then alpha if it has that."""
        for page in pages[:3]:
            self._check_complete(page)
        first = pages[0]
        turn = self.read_header(first).turn
        if len(pages) > 1:
            colours = np.zeros((first.imagelength, first.imagewidth, 3), first.dtype)
            for channel, page in enumerate(pages[:3]):
                colours[..., channel] = _read_bands(page)[..., 0]
            return turn.pixels(colours)
        if first.photometric in _GREY_OR_RGB and first.compression != COMPRESSION.OJPEG:
            return turn.pixels(_mask_nodata(first, _to_grey_or_rgb(first, _read_bands(first))))
        self._pillow_image.seek(first.index)
        return from_pillow(self._pillow_image)  # which turns it upright

    @cached_property
    def _pillow_image(self) -> Image.Image:
        try:
            return Image.open(self._stream, formats=["TIFF"])
        except UnidentifiedImageError:  # such as LogLuv, in which OpenCV 4 saves colour floats
            raise ImageError(
                f"Cannot read {self._name}: its colour encoding is not supported. "
                "Save it as RGB or grey, without compression."
            ) from None

    def _check_complete(self, page: Page) -> None:
        """Raise if a page lacks data that the decoders would fill in."""
        self.read_header(page)
        segments = list(zip(page.dataoffsets, page.databytecounts, strict=False))
        may_be_sparse = page.is_tiled or page.is_geotiff or "GDAL_NODATA" in page.tags
        is_short = len(segments) < math.prod(page.chunked) or not all(map(all, segments))
        if max(map(sum, segments)) > self._file.filehandle.size or (is_short and not may_be_sparse):
            raise ValueError("some of its rows are missing")
        is_jpeg = page.compression == COMPRESSION.JPEG and not page.jpegheader
        if is_jpeg and page.bitspersample == 8 and page.samplesperpixel != 2:
            tables = (page.jpegtables or b"\xff\xd8").removesuffix(b"\xff\xd9")
            for offset, size in filter(all, segments):
                self._stream.seek(offset)
                decode_jpeg(tables + self._stream.read(size)[2:], thumbnail=True)


def _read_bands(page: Page) -> np.ndarray:
    """Return (height, width, bands), whatever the layout. Of a volume, the first slice."""
    array = page.asarray(squeeze=False, maxworkers=1, buffersize=_READ_BYTES)[:, 0]
    return array[0] if len(array) == 1 else np.moveaxis(array[..., 0], 0, -1)


def _has_channel_pages(series: Any) -> bool:
    return "C" in series.axes and series.keyframe.samplesperpixel == 1


def _group_channels(series: Any) -> Iterator[list[Page]]:
    """Yield the channels' pages for each time and depth of an ImageJ or OME stack."""
    shape = series.shape[: series.axes.index("Y")]
    indices = np.arange(math.prod(shape)).reshape(shape)
    if _has_channel_pages(series):
        indices = np.moveaxis(indices, series.axes.index("C"), -1)
    for group in indices.reshape(-1, indices.shape[-1] if _has_channel_pages(series) else 1):
        pages: list[Page] = [
            None if series.is_truncated else series[index] for index in group.tolist()
        ]
        if any(page is None for page in pages):
            raise ValueError("some of its pages are missing")
        yield [page.aspage() for page in pages]


def _to_grey_or_rgb(page: Page, bands: np.ndarray) -> np.ndarray:
    """Return the colours that a viewer shows, and then alpha if the page has that."""
    bits, count = page.bitspersample, bands.shape[2]
    if bits < 8:
        bands = bands.view(np.uint8) * np.uint8(255 // (2**bits - 1))
    has_alpha = count in (2, 4) and _ALPHA.intersection(page.extrasamples[-1:])
    bands = bands if has_alpha else bands[..., : 3 if count >= 3 else 1]
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        grey = bands[..., 0]
        white = 2 ** max(bits, 8) - 1 if grey.dtype.kind == "u" else grey.max()
        np.subtract(white, grey, out=grey)
    return bands[..., 0] if bands.shape[2] == 1 else bands


def _mask_nodata(page: Page, array: np.ndarray) -> np.ndarray:
    """Mask the value that a GeoTIFF holds where it has no data, so that it sets no range."""
    with suppress(ValueError), np.errstate(over="ignore"):
        nodata = float(page.tags.valueof("GDAL_NODATA", "").replace(",", "."))
        if array.dtype != np.uint8:
            return np.ma.masked_array(array, array == nodata)
    return array
