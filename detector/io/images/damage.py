"""Find the lost data that decoders of formats other than JPEG fill in without an error."""

import re
import zlib

from PIL import Image

CHECKED_FORMATS = ("PNG", "WEBP", "AVIF", "HEIF", "JPEG2000")
_PNG_CHANNELS = {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}  # by colour type
_SECTOR = 512
_PIXELS_PER_ZERO = 1000  # a flat area is coded as zeros, but with several times fewer than this


def check_complete(image: Image.Image, content: bytes) -> None:
    """Raise ValueError if `content`, the file of `image`, lacks part of the picture."""
    if image.format == "PNG":
        _check_png_rows(image, content)
        return
    # These formats have no checksum, and zeros decode as well as any other bytes.
    if image.format == "WEBP" and re.search(b"VP8L|ALPH", content):
        return  # lossless coding gives runs of zeros of any length
    if image.format in ("AVIF", "HEIF") and (at := content.find(b"mdat")) > 0:
        size = int.from_bytes(content[at - 4 : at])  # other boxes may be padding
        content = content[at : at + size - 4 if size > 1 else None]
    elif image.format == "JPEG2000":
        content = content[content.find(b"\xff\x4f\xff\x51") : content.rfind(b"\xff\xd9")]
    elif image.format == "WEBP":
        content = content[: 8 + int.from_bytes(content[4:8], "little")]
    zeros = bytes(max(_SECTOR, image.width * image.height // _PIXELS_PER_ZERO))
    metadata = [each for each in image.info.values() if isinstance(each, bytes)]
    if content.count(zeros) > sum((each + bytes(16)).count(zeros) for each in metadata):
        raise ValueError("part of it is overwritten with zeros")


def _check_png_rows(image: Image.Image, content: bytes) -> None:
    """Pillow leaves rows as zeros where the compressed stream ends early."""
    width, height = image.size
    is_interlaced = content[28]
    if any(image.crop((0, height - 1, width, height)).tobytes()) and not is_interlaced:
        return
    inflater, size, at = zlib.decompressobj(), 0, 8
    needed = height * (1 + (width * content[24] * _PNG_CHANNELS[content[25]] + 7) // 8)
    while at < len(content) and size < needed:
        end = at + 8 + int.from_bytes(content[at : at + 4])
        if content[at + 4 : at + 8] == b"IDAT":
            size += len(inflater.decompress(content[at + 8 : end], needed - size))
        at = end + 4
    if size < needed:
        raise ValueError("its last rows are missing")
