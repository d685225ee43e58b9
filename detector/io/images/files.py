"""Image files, Pillow images and arrays, all as upright 8-bit pixels.

Pillow decodes, whatever the file is called. TIFF has a module of its own, and OpenCV takes over
for colour of more than 8 bits, which Pillow cuts to its top byte.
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
from detector.io.images.depth import PixelRange
from detector.io.images.exif import UPRIGHT, Header, Turn
from detector.io.images.pixels import MAX_PIXELS, as_pixels, check_array, check_size, from_pillow
from detector.runtime.files import write_atomically

if TYPE_CHECKING:
    from detector.io.images.tiff import Tiff

ImageSource: TypeAlias = str | os.PathLike[str] | bytes | np.ndarray | Image.Image

_FORMATS = ("JPEG", "PNG", "PPM", "BMP", "GIF", "WEBP", "JPEG2000", "AVIF")
_TIFF_MARKS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_HEIC_MARKS = (b"ftyphei", b"ftyphev", b"ftypmif", b"ftypmsf")
_SIGNATURE = re.compile(
    rb"\xff\xd8\xff|\x89PNG|GIF8[79]a|RIFF....WEBP|BM....\0{4}|P[1-6f]\s+[#\d]|II[*+]\0|MM\0[*+]"
    rb"|\0\0\0\x0cjP  |\xff\x4f\xff\x51|....ftyp(avi[fs]|he[iv]|mif|msf)",
    re.DOTALL,
)
_JPEG_END = b"\xff\xd9"

# Pillow's warning begins below our own limit.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def read_image(
    source: ImageSource, colour: bool, pixel_range: PixelRange | None = None
) -> np.ndarray:
    """Upright contiguous bytes: (h, w, 3) RGB if `colour` and the source has it, else (h, w).

    `pixel_range` gives the values that become black and white, where the source is not 8-bit.
    """
    return as_pixels(read_array(source), colour, pixel_range)


def read_array(source: ImageSource) -> np.ndarray:
    """The first page, upright, at its own depth and with any alpha: what `read_image` takes."""
    if isinstance(source, np.ndarray):
        check_array(source, "the image array")
        return source
    with _opened(source) as (image, header):
        return _decode(image, header)


def read_pages(path: Path) -> Iterator[np.ndarray]:
    """Yield `read_array` of each page of a TIFF, or each frame of an animation."""
    with _opened(path) as (image, header):
        if isinstance(image, Image.Image):
            for index in range(_count_frames(image)):
                if index:
                    image.seek(index)
                yield _decode(image, header)
        else:
            yield from map(image.decode, image.pages())


def count_pages(path: Path) -> int:
    """How many `read_pages` gives, without decoding them. Raises if the last ones are cut off."""
    with _opened(path) as (image, _):
        if isinstance(image, Image.Image):
            return _count_frames(image)
        return sum(1 for _ in image.pages())


def _count_frames(image: Image.Image) -> int:
    """The further pictures of a JPEG or HEIC file are previews and depth maps, not frames."""
    return getattr(image, "n_frames", 1) if image.format in ("GIF", "PNG", "WEBP", "AVIF") else 1


def is_image_file(path: Path) -> bool:
    """Return whether a file begins as an image does, whatever its name. It may yet be damaged."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as stream:
                return bool(_SIGNATURE.match(stream.read(16)))
    return False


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
    with _opened(path) as (image, header):
        if isinstance(image, Image.Image):
            image.draft("L", (1, 1))  # a JPEG is still read to its end, at an eighth of the size
        _decode(image, header)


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
def _opened(source: ImageSource) -> Iterator[tuple["Image.Image | Tiff", Header]]:
    """The undecoded image, and its header."""
    if isinstance(source, Image.Image):
        name = os.fsdecode(getattr(source, "filename", "")) or "the Pillow image"
        with _naming(name):
            yield source, _header(source, name)
    elif isinstance(source, str | os.PathLike | bytes | bytearray | memoryview):
        name = os.fspath(source) if isinstance(source, str | os.PathLike) else "the image's bytes"
        with _naming(name), _stream(source) as stream:
            if stream.read(4) in _TIFF_MARKS:
                tiff = _tiff(stream, name)
                yield tiff, tiff.header(next(tiff.pages()))
            else:
                with closing(_identify(stream, name)) as image:
                    yield image, _header(image, name)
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


def _tiff(stream: IO[bytes], name: str) -> "Tiff":
    from detector.io.images.tiff import Tiff  # slow to import, and seldom needed

    return Tiff(stream, name)


def _identify(stream: IO[bytes], name: str) -> Image.Image:
    with suppress(UnidentifiedImageError):
        return Image.open(stream, formats=_FORMATS)
    stream.seek(0)
    start = stream.read(16)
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


def _header(image: Image.Image, name: str) -> Header:
    turn = UPRIGHT
    with suppress(Exception):  # damaged EXIF does not spoil the pixels
        # A PNG's own `getexif` would decode the whole image.
        turn = Turn.from_exif(Image.Image.getexif(image).get(ExifTags.Base.Orientation))
    size = image.size if image.format == "TIFF" else turn.size(image.size)
    check_size(*size, name)
    return Header(size, turn)


def _decode(image: "Image.Image | Tiff", header: Header) -> np.ndarray:
    if not isinstance(image, Image.Image):
        return image.decode(next(image.pages()))
    stream = getattr(image, "fp", None)  # Pillow lets go of it once it has decoded
    if image.format == "TIFF":  # one that the caller opened, at the page that they chose
        if not stream or image.mode not in ("RGB", "RGBA"):
            return from_pillow(image)  # which turns it upright
        tiff = _tiff(stream, "the Pillow image")
        return tiff.decode(tiff.page(image.tell()))
    if stream and _has_deep_colour(image):
        return header.turn.pixels(_decode_deep_colour(stream))
    try:
        array = from_pillow(image)
    except OSError:
        if not (stream and image.format in ("JPEG", "MPO")):
            raise
        array = _decode_unended_jpeg(stream)
    return header.turn.pixels(array)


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
    return array[..., [2, 1, 0, 3][: array.shape[2]]] if array.ndim == 3 else array


def _decode_unended_jpeg(stream: IO[bytes]) -> np.ndarray:
    """Some cameras leave out the end marker. The picture is whole if no filling changes it."""
    stream.seek(0)
    content = stream.read().removesuffix(_JPEG_END[:1])
    plain, filled = (
        from_pillow(Image.open(io.BytesIO(content + filling + _JPEG_END)))
        for filling in (b"", bytes(range(90, 250)))
    )
    if not np.array_equal(plain, filled):
        raise ValueError("its last rows are missing")
    return plain
