"""Image files, Pillow images and arrays, all as upright 8-bit pixels.

Pillow decodes, whatever the file is called. OpenCV takes over only for colour of more than
8 bits, which Pillow either cuts to its top byte or cannot open.
"""

import io
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple, TypeAlias

import cv2
import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from detector.data.orientation import UPRIGHT, Turn
from detector.data.pixels import MAX_PIXELS, as_pixels, check_array, check_size
from detector.errors import DetectorError, ImageError
from detector.runtime.files import replacing

ImageSource: TypeAlias = str | os.PathLike[str] | bytes | np.ndarray | Image.Image

_FORMATS = ("JPEG", "PNG", "PPM", "BMP", "GIF", "TIFF", "WEBP", "JPEG2000", "AVIF")
_TIFF_MARKS = (b"II*\0", b"MM\0*")
_HEIC_MARKS = (b"ftyphei", b"ftyphev", b"ftypmif", b"ftypmsf")
_STRIP_PIXELS = 4_000_000

# Pillow's warning begins below our own limit.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


class Header(NamedTuple):
    size: tuple[int, int]  # upright width and height
    turn: Turn  # from the stored pixels to the upright ones


def read_image(source: ImageSource, colour: bool) -> np.ndarray:
    """Upright contiguous bytes: (h, w, 3) RGB if `colour` and the source has it, else (h, w)."""
    if isinstance(source, np.ndarray):
        check_array(source, "the image array")
        return as_pixels(source, colour)
    with _opened(source) as (image, header):
        # Both libraries turn a TIFF upright as they decode it.
        is_tiff = not isinstance(image, Image.Image) or image.format == "TIFF"
        array = _decode(image)
    return (UPRIGHT if is_tiff else header.turn).pixels(as_pixels(array, colour))


def read_header(source: ImageSource) -> Header:
    """What can be known without decoding."""
    if isinstance(source, np.ndarray):
        check_array(source, "the image array")
        return Header((source.shape[1], source.shape[0]), UPRIGHT)
    with _opened(source) as (_, header):
        return header


def image_size(source: ImageSource) -> tuple[int, int]:
    """The upright width and height, from the header alone."""
    return read_header(source).size


def check_decodes(path: Path) -> None:
    """Raise what `read_image` would raise, at less cost."""
    with _opened(path) as (image, _):
        if isinstance(image, Image.Image) and not _has_deep_colour(image):
            image.draft("L", (1, 1))  # a JPEG is still read to its end, at an eighth of the size
            image.load()
        else:
            _decode(image)


def write_image(path: str | os.PathLike[str], pixels: np.ndarray) -> None:
    """Save grey or RGB pixels in the format that the extension names."""
    image_format = Image.registered_extensions().get(Path(path).suffix.lower())
    if image_format not in Image.SAVE:
        raise ImageError(f"Cannot write {path}: end its name with .png or .jpg.")
    image = Image.fromarray(read_image(pixels, colour=True))
    options = {"quality": 95} if image_format in ("JPEG", "WEBP") else {}
    with replacing(path) as stream:
        image.save(stream, image_format, **options)


@contextmanager
def _opened(source: ImageSource) -> Iterator[tuple[Image.Image | IO[bytes], Header]]:
    """The undecoded image, or the stream of a TIFF that only OpenCV reads, and its header."""
    if isinstance(source, Image.Image):
        name = os.fsdecode(getattr(source, "filename", "")) or "the Pillow image"
        with _naming(name):
            yield source, _header(source, name)
    elif isinstance(source, str | os.PathLike | bytes | bytearray | memoryview):
        name = os.fspath(source) if isinstance(source, str | os.PathLike) else "the image's bytes"
        with _naming(name), _stream(source) as stream:
            image = _identify(stream, name)
            try:
                yield image, _header(image, name)
            finally:
                image.close()
    else:
        raise ImageError(
            f"Cannot use a {type(source).__name__} as an image. "
            "Give a path, a file's bytes, a NumPy array or a Pillow image."
        )


def _stream(source: str | os.PathLike[str] | bytes) -> IO[bytes]:
    return Path(source).open("rb") if isinstance(source, str | os.PathLike) else io.BytesIO(source)


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except (DetectorError, MemoryError):
        raise
    except Image.DecompressionBombError as error:
        raise ImageError(
            f"Cannot use {name}: it is past the limit of {MAX_PIXELS // 10**6} megapixels. "
            "Shrink it, or cut it into parts."
        ) from error
    except Exception as error:  # decoders report damage through a dozen unrelated types
        reason = getattr(error, "strerror", None) or f"it is damaged or cut off ({error})"
        raise ImageError(f"Cannot read {name}: {reason}.") from error


def _identify(stream: IO[bytes], name: str) -> Image.Image | IO[bytes]:
    with suppress(UnidentifiedImageError):
        return Image.open(stream, formats=_FORMATS)
    stream.seek(0)
    start = stream.read(16)
    if start.startswith(_TIFF_MARKS):
        return stream
    if start.startswith(_HEIC_MARKS, 4):
        try:
            from pillow_heif import HeifImageFile
        except ImportError as error:
            raise ImageError(
                f"Cannot read {name}: HEIC needs this package's `heic` extra "
                "(pip install pillow-heif)."
            ) from error
        stream.seek(0)
        return HeifImageFile(stream)
    reason = "it is not a JPEG, PNG, PGM, PPM, BMP, TIFF, GIF or WebP image"
    raise ImageError(f"Cannot read {name}: {reason if start else 'the file is empty'}.")


def _header(image: Image.Image | IO[bytes], name: str) -> Header:
    if isinstance(image, Image.Image):
        turn = UPRIGHT
        with suppress(Exception):  # damaged EXIF does not spoil the pixels
            # A PNG's own `getexif` would decode the whole image.
            turn = Turn.from_exif(Image.Image.getexif(image).get(ExifTags.Base.Orientation))
        size = image.size if image.format == "TIFF" else turn.size(image.size)
    else:
        tags = Image.Exif()
        image.seek(0)
        tags.load_from_fp(image)
        turn = Turn.from_exif(tags.get(ExifTags.Base.Orientation))
        size = turn.size((tags[ExifTags.Base.ImageWidth], tags[ExifTags.Base.ImageLength]))
    check_size(*size, name)
    return Header(size, turn)


def _decode(image: Image.Image | IO[bytes]) -> np.ndarray:
    if not isinstance(image, Image.Image):
        return _decode_deep_colour(image)
    if _has_deep_colour(image):
        return _decode_deep_colour(image.fp)  # type: ignore[attr-defined]
    image.load()
    if image.mode.startswith(("I", "F")):
        return np.asarray(image)
    # Strip by strip, since Pillow makes two passing copies of whatever it hands to NumPy.
    is_grey = image.mode in ("1", "L", "LA")
    mode = "L" if is_grey else "RGBA" if image.mode == "P" else "RGB"
    width, height = image.size
    pixels = np.empty((height, width) if is_grey else (height, width, 3), np.uint8)
    rows = max(1, _STRIP_PIXELS // width)
    for top in range(0, height, rows):
        strip = image if rows >= height else image.crop((0, top, width, min(top + rows, height)))
        values = np.asarray(strip if strip.mode == mode else strip.convert(mode))
        pixels[top : top + rows] = values if is_grey else values[..., :3]
    return pixels


def _has_deep_colour(image: Image.Image) -> bool:
    """Whether Pillow is about to keep only the top byte of each 16-bit sample."""
    tiles = getattr(image, "tile", None)
    if not tiles or image.mode not in ("RGB", "RGBA"):
        return False
    layout = str(tiles[0].args)
    return any(mark in layout for mark in (";16B", ";16L", ";16N", "'RGB', 65535"))


def _decode_deep_colour(stream: IO[bytes]) -> np.ndarray:
    stream.seek(0)
    array = cv2.imdecode(np.frombuffer(stream.read(), np.uint8), cv2.IMREAD_UNCHANGED)
    if array is None:
        raise ValueError("OpenCV cannot decode it")
    return array[..., 2::-1] if array.ndim == 3 and array.shape[2] >= 3 else array
