"""Read image files, Pillow images and arrays as upright 8-bit pixels, and write image files.

A file's content decides its format, whatever it is called. Pillow decodes all but JPEG, TIFF and
16-bit samples, of which it would keep only the top byte in colour.
"""

import io
import os
import re
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TypeAlias

import cv2
import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from detector.errors import DetectorError, ImageError
from detector.io.images.damage import CHECKED_FORMATS, check_complete
from detector.io.images.depth import PixelRange
from detector.io.images.exif import UPRIGHT, Header, Turn
from detector.io.images.jpeg import decode_jpeg
from detector.io.images.pixels import (
    MAX_PIXELS,
    SHRINK,
    as_pixels,
    check_array,
    check_size,
    from_pillow,
)
from detector.runtime.files import write_atomically

if TYPE_CHECKING:
    from detector.io.images.tiff import Tiff

ImageSource: TypeAlias = str | os.PathLike[str] | bytes | np.ndarray | Image.Image

_FORMATS = ("JPEG", "PNG", "PPM", "BMP", "GIF", "WEBP", "JPEG2000", "AVIF")
_TIFF = re.compile(rb"II[*+]\0|MM\0[*+]")
_HEIC = re.compile(rb"(?s)....ftyp(he[iv]|mif|msf)")
_OTHER_IMAGE = re.compile(
    rb"(?s)\xff\xd8\xff|\x89PNG|GIF8[79]a|RIFF....WEBP|BM....\0{4}|P[1-6f]\s+[#\d]"
    rb"|\0\0\0\x0cjP  |\xff\x4f\xff\x51|....ftypavi[fs]"
)
_NETPBM_MAXIMUM = re.compile(rb"P[2356](?:(?:\s|#.*\n)+(\d+)){3}")

# Pillow's warning begins below our own limit.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def read_image(
    source: ImageSource, colour: bool, pixel_range: PixelRange | None = None
) -> np.ndarray:
    """Return upright bytes: (h, w, 3) RGB if `colour` and the source has it, else (h, w).

    `pixel_range` gives the values that become black and white, where the source is not 8-bit.
    """
    return as_pixels(read_array(source), colour, pixel_range)


def read_array(source: ImageSource) -> np.ndarray:
    """Return the first page, upright, at its own depth and with any alpha."""
    if isinstance(source, np.ndarray):
        check_array(source)
        return source
    with _open_image(source) as (image, header):
        return _decode(image, header)


def read_pages(path: Path | bytes) -> Iterator[np.ndarray]:
    """Yield `read_array` of each page of a TIFF, or each frame of an animation."""
    with _open_image(path) as (image, header):
        if isinstance(image, Image.Image):
            for index in range(_count_frames(image)):
                if index:
                    image.seek(index)
                yield _decode(image, header)
        else:
            yield from map(image.decode, image.images())


def count_pages(path: Path | bytes) -> int:
    """Count what `read_pages` yields, without decoding. Raises if the last pages are cut off."""
    with _open_image(path) as (image, _):
        if isinstance(image, Image.Image):
            return _count_frames(image)
        return sum(1 for _ in image.images())


def is_image_file(path: Path) -> bool:
    """Return whether a file begins as an image does, whatever its name. It may yet be damaged."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as stream:
                start = stream.read(16)
            return any(each.match(start) for each in (_TIFF, _HEIC, _OTHER_IMAGE))
    return False


def read_header(source: ImageSource) -> Header:
    """Return an image's upright size and its orientation, without decoding it."""
    if isinstance(source, np.ndarray):
        return Header(read_array(source).shape[1::-1], UPRIGHT)
    with _open_image(source) as (_, header):
        return header


def image_size(source: ImageSource) -> tuple[int, int]:
    """Return an image's upright width and height, without decoding it."""
    return read_header(source).size


def check_decodes(path: Path | bytes) -> None:
    """Raise what `read_image` would raise, at less cost."""
    with _open_image(path) as (image, header):
        _decode(image, header, thumbnail=True)


def write_image(path: str | os.PathLike[str], pixels: np.ndarray, **metadata: Any) -> None:
    """Save grey or RGB pixels in the format that the extension names, with Pillow's `metadata`."""
    image_format = Image.registered_extensions().get(Path(path).suffix.lower())
    if image_format not in Image.SAVE:
        raise ImageError(f"Cannot write {path}: end its name with .png or .jpg.")
    image = Image.fromarray(read_image(pixels, colour=True))
    options = {"quality": 95} if image_format in ("JPEG", "WEBP") else {}
    with write_atomically(path) as stream:
        image.save(stream, image_format, **options, **metadata)


@contextmanager
def _open_image(source: ImageSource) -> Iterator[tuple["Image.Image | Tiff", Header]]:
    """Give the undecoded image and its header. Failures in the block become an ImageError."""
    if isinstance(source, Image.Image):
        name = os.fsdecode(getattr(source, "filename", "")) or "the Pillow image"
        with _name_failures(name):
            yield source, _pillow_header(source, name)
    elif isinstance(source, str | os.PathLike | bytes | bytearray | memoryview):
        name = os.fspath(source) if isinstance(source, str | os.PathLike) else "the image's bytes"
        with _name_failures(name), _open_stream(source) as stream:
            if _TIFF.match(stream.read(4)):
                tiff = _open_tiff(stream, name)
                yield tiff, tiff.read_header(next(tiff.images())[0])
            else:
                with closing(_open_with_pillow(stream, name)) as image:
                    yield image, _pillow_header(image, name)
    else:
        raise ImageError(
            f"Cannot use a {type(source).__name__} as an image. "
            "Give a path, a file's bytes, a NumPy array or a Pillow image."
        )


def _open_stream(source: str | os.PathLike[str] | bytes) -> IO[bytes]:
    return Path(source).open("rb") if isinstance(source, str | os.PathLike) else io.BytesIO(source)


@contextmanager
def _name_failures(name: str) -> Iterator[None]:
    try:
        yield
    except DetectorError:
        raise
    except Exception as error:  # decoders report damage through a dozen unrelated types
        reason = getattr(error, "strerror", None) or f"it is damaged or cut off ({error})"
        if isinstance(error, Image.DecompressionBombError):
            reason = f"it is past the limit of {MAX_PIXELS // 10**6} megapixels. {SHRINK}"
        elif isinstance(error, MemoryError) or getattr(error, "code", 0) == cv2.Error.StsNoMem:
            reason = f"there is too little memory for it. {SHRINK}"
        raise ImageError(f"Cannot read {name}: {reason}.") from error


def _open_tiff(stream: IO[bytes], name: str) -> "Tiff":
    from detector.io.images.tiff import Tiff  # slow to import, and seldom needed

    return Tiff(stream, name)


def _open_with_pillow(stream: IO[bytes], name: str) -> Image.Image:
    with suppress(UnidentifiedImageError):
        return Image.open(stream, formats=_FORMATS)
    if _HEIC.match(start := _reread(stream, 16)):
        try:
            from pillow_heif import HeifImageFile
        except ImportError as error:
            raise ImageError(
                f"Cannot read {name}: HEIC needs this package's `heic` extra "
                "(pip install pillow-heif)."
            ) from error
        stream.seek(0)
        return HeifImageFile(stream)
    if _OTHER_IMAGE.match(start):
        raise ValueError("its header cannot be read")
    reason = "it is not a JPEG, PNG, PGM, PPM, BMP, TIFF, GIF or WebP image"
    raise ImageError(f"Cannot read {name}: {reason if start else 'the file is empty'}.")


def _reread(stream: IO[bytes], size: int = -1) -> bytes:
    stream.seek(0)
    return stream.read(size)


def _pillow_header(image: Image.Image, name: str) -> Header:
    turn = UPRIGHT
    with suppress(Exception):  # damaged EXIF does not spoil the pixels
        # A PNG's own `getexif` would decode the whole image.
        turn = Turn.from_exif(Image.Image.getexif(image).get(ExifTags.Base.Orientation))
    size = image.size if image.format == "TIFF" else turn.size(image.size)
    check_size(*size, name)
    return Header(size, turn)


def _count_frames(image: Image.Image) -> int:
    """Count an animation's frames. Further pictures in a JPEG or HEIC file are only previews."""
    return getattr(image, "n_frames", 1) if image.format in ("GIF", "PNG", "WEBP", "AVIF") else 1


def _decode(image: "Image.Image | Tiff", header: Header, thumbnail: bool = False) -> np.ndarray:
    """Return the current frame, upright. With `thumbnail`, a JPEG is decoded at a small size."""
    if not isinstance(image, Image.Image):
        return image.decode(next(image.images()))
    stream = getattr(image, "fp", None)  # Pillow lets go of it once it has decoded
    if image.format == "TIFF":  # one that the caller opened, at the page that they chose
        if not stream or image.mode not in ("RGB", "RGBA"):
            return from_pillow(image)  # which turns it upright
        tiff = _open_tiff(stream, "the Pillow image")
        return tiff.decode([tiff.page(image.tell())])
    if stream and not image.tell():
        if image.format in ("JPEG", "MPO"):
            array = decode_jpeg(_reread(stream), thumbnail)
            if thumbnail or array.shape[1::-1] == image.size:  # else the caller asked for a draft
                return header.turn.pixels(array)
        elif (maximum := _stated_maximum(_reread(stream, 4096))) > 255:
            return header.turn.pixels(_decode_16_bits(stream, maximum))
        elif image.format in CHECKED_FORMATS:
            check_complete(image, _reread(stream))
    return header.turn.pixels(from_pillow(image))


def _stated_maximum(start: bytes) -> int:
    """Return the largest sample value of a PNG, PGM or PPM file, and 255 for other formats."""
    if start.startswith(b"\x89PNG"):
        return 2 ** start[24] - 1
    return int(found[1]) if (found := _NETPBM_MAXIMUM.match(start)) else 255


def _decode_16_bits(stream: IO[bytes], maximum: int) -> np.ndarray:
    array = cv2.imdecode(np.frombuffer(_reread(stream), np.uint8), cv2.IMREAD_UNCHANGED)
    if array is None:
        raise ValueError("OpenCV cannot decode it")
    if maximum < 65535:
        cv2.addWeighted(array, 65535 / maximum, array, 0, 0, dst=array)
    if array.shape[2:] == (4,):
        return cv2.cvtColor(array, cv2.COLOR_BGRA2RGBA)
    return array[..., ::-1] if array.ndim == 3 else array
