import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from detector.errors import ImageError
from detector.io.images.files import read_image
from tests.files import noise


def encode(pixels, kind, **options):
    if kind == "HEIF":
        pytest.importorskip("pillow_heif").register_heif_opener()
    Image.fromarray(pixels).save(stream := io.BytesIO(), kind, **options)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("kind", "options"),
    [(kind, {}) for kind in ("PNG", "GIF", "WEBP", "AVIF", "HEIF", "JPEG2000")]
    + [("TIFF", {"compression": each}) for each in ("jpeg", "tiff_lzw", "tiff_adobe_deflate")],
)
def test_a_zeroed_stretch_is_damage(kind, options):
    content = encode(noise(96, 128, 3), kind, **options)
    assert read_image(content, True).shape == (96, 128, 3)
    middle = len(content) // 2
    with pytest.raises(ImageError, match="damaged"):
        read_image(content[:middle] + bytes(600) + content[middle + 600 :], True)


@pytest.mark.parametrize(
    ("kind", "options"),
    [(kind, {}) for kind in ("PNG", "WEBP", "AVIF", "JPEG2000")]
    + [("WEBP", {"lossless": True, "method": 0, "quality": 0})],
)
def test_flat_areas_and_padding_are_no_damage(kind, options):
    pixels = np.vstack([noise(16, 400, 3), np.zeros((284, 400, 3), np.uint8)])
    content = encode(pixels, kind, xmp=b"<x/>" + bytes(2000), **options)
    assert np.array_equal(read_image(content + bytes(4096), True), Image.open(io.BytesIO(content)))


@pytest.mark.parametrize("mode", ["RGB", "L", "P", "1"])
def test_a_png_whose_stream_ends_early_is_damaged(mode):
    Image.fromarray(noise(30, 41, 3)).convert(mode).save(stream := io.BytesIO(), "PNG")
    content = bytearray(stream.getvalue())
    content[20:24] = struct.pack(">I", 31)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    with pytest.raises(ImageError, match="rows are missing"):
        read_image(content, True)
