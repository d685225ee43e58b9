import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image

from detector.errors import ImageError
from detector.io.images.files import count_pages, image_size, read_image, read_pages
from tests.files import cut_off, noise, save_image

RGB = noise(30, 40, 3)
DEPTHS = {"8 bits": RGB, "16 bits": RGB * np.uint16(257), "floats": RGB / np.float32(255)}
LAYOUTS = [
    {},
    {"compression": "zlib"},
    {"tile": (16, 16)},
    {"bigtiff": True},
    {"byteorder": ">", "rowsperstrip": 7},
]


@pytest.mark.parametrize("layout", LAYOUTS, ids=str)
@pytest.mark.parametrize("planes", ["contig", "separate"])
@pytest.mark.parametrize("depth", DEPTHS)
def test_every_layout_gives_the_picture(tmp_path, depth, planes, layout):
    array = DEPTHS[depth] if planes == "contig" else np.moveaxis(DEPTHS[depth], 2, 0)
    tifffile.imwrite(tmp_path / "a.tif", array, photometric="rgb", planarconfig=planes, **layout)
    assert np.array_equal(read_image(tmp_path / "a.tif", True), RGB)
    assert np.array_equal(read_image((tmp_path / "a.tif").read_bytes(), True), RGB)
    assert image_size(tmp_path / "a.tif") == (40, 30)


def test_planes_that_the_caller_opened_with_pillow(tmp_path):
    planes = np.moveaxis(DEPTHS["16 bits"], 2, 0)
    tifffile.imwrite(tmp_path / "a.tif", planes, photometric="rgb", planarconfig="separate")
    with Image.open(tmp_path / "a.tif") as image:
        assert np.array_equal(read_image(image, True), RGB)


def test_planes_without_a_codec_are_refused_and_not_scrambled(tmp_path, monkeypatch):
    monkeypatch.setattr("detector.io.images.tiff._has_codec", lambda page: False)
    planes = np.moveaxis(DEPTHS["16 bits"], 2, 0)
    tifffile.imwrite(tmp_path / "a.tif", planes, photometric="rgb", planarconfig="separate")
    with pytest.raises(ImageError, match="imagecodecs"):
        read_image(tmp_path / "a.tif", True)


@pytest.mark.parametrize("factor", [np.uint8(1), np.uint16(257)])
def test_white_may_be_zero(tmp_path, factor):
    tifffile.imwrite(tmp_path / "a.tif", ~RGB[..., 0] * factor, photometric="miniswhite")
    assert np.array_equal(read_image(tmp_path / "a.tif", True), RGB[..., 0])


@pytest.mark.parametrize("bands", [4, 6])
def test_of_many_bands_the_first_three_are_the_colours(tmp_path, bands):
    array = np.dstack([RGB, noise(30, 40, bands - 3, seed=1)]) * np.uint16(257)
    tifffile.imwrite(tmp_path / "a.tif", array, photometric="minisblack", planarconfig="contig")
    assert np.array_equal(read_image(tmp_path / "a.tif", True), RGB)


@pytest.mark.parametrize("compression", [1, 5], ids=["plain", "LZW"])
@pytest.mark.parametrize("factor", [np.uint8(1), np.uint16(257)])
def test_every_page_is_read(tmp_path, factor, compression):
    pages = [RGB, noise(20, 10, seed=1), noise(12, 16, 3, seed=2)]
    stored = [(page if page.ndim == 2 else page[..., ::-1]) * factor for page in pages]
    cv2.imwritemulti(str(tmp_path / "a.tif"), stored, [cv2.IMWRITE_TIFF_COMPRESSION, compression])
    assert count_pages(tmp_path / "a.tif") == 3
    for page, expected in zip(read_pages(tmp_path / "a.tif"), pages, strict=True):
        assert page.dtype == factor.dtype and np.array_equal(read_image(page, True), expected)


def test_a_thumbnail_is_no_page(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as writer:
        writer.write(RGB[::4, ::4], subfiletype=1)
        writer.write(RGB)
    assert count_pages(tmp_path / "a.tif") == 1
    assert np.array_equal(read_image(tmp_path / "a.tif", True), RGB)


def test_other_images_have_one_page(tmp_path):
    path = save_image(tmp_path / "a.png")
    [page] = read_pages(path)
    assert count_pages(path) == 1 and np.array_equal(page, read_image(path, True))


def test_a_stack_that_is_cut_off_gives_its_pages_and_then_an_error(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as writer:
        for _ in range(3):
            writer.write(RGB)
    pages = read_pages(cut_off(tmp_path / "a.tif", 0.5))
    assert np.array_equal(next(pages), RGB)
    with pytest.raises(ImageError, match=r"a\.tif.*cut off"):
        list(pages)


@pytest.mark.parametrize("dtype", [np.uint16, np.int16, np.float32, np.float64])
def test_deep_grey_in_lzw(tmp_path, dtype):
    cv2.imwrite(
        str(tmp_path / "a.tif"), RGB[..., 0].astype(dtype), [cv2.IMWRITE_TIFF_COMPRESSION, 5]
    )
    assert np.array_equal(read_image(tmp_path / "a.tif", True), RGB[..., 0])


@pytest.mark.parametrize("mode", ["RGB", "L", "P", "1", "CMYK"])
@pytest.mark.parametrize("compression", ["raw", "tiff_lzw", "packbits", "tiff_adobe_deflate"])
def test_8_bits_are_as_pillow_reads_them(tmp_path, mode, compression):
    image = Image.fromarray(RGB).convert(mode)
    image.save(tmp_path / "a.tif", compression=compression)
    expected = image.convert("L" if mode in ("L", "1") else "RGB")
    assert np.array_equal(read_image(tmp_path / "a.tif", True), expected)
