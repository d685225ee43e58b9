import zlib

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
    {"compression": "lzw", "predictor": True},
    {"compression": "zstd"},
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


def test_an_unknown_colour_encoding_is_not_called_damage(tmp_path):
    log_luv = [cv2.IMWRITE_TIFF_COMPRESSION, tifffile.COMPRESSION.SGILOG]
    cv2.imwrite(str(tmp_path / "a.tif"), RGB.astype("f4"), log_luv)
    with pytest.raises(ImageError, match=r"a\.tif: its colour encoding is not supported"):
        read_image(tmp_path / "a.tif", True)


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


@pytest.mark.parametrize("mode", ["RGB", "L", "P", "1", "CMYK", "LAB"])
@pytest.mark.parametrize("compression", ["raw", "tiff_lzw", "packbits", "tiff_adobe_deflate"])
def test_8_bits_are_as_pillow_reads_them(tmp_path, mode, compression):
    image = Image.fromarray(RGB).convert(mode)
    image.save(tmp_path / "a.tif", compression=compression)
    expected = image.convert("L" if mode in ("L", "1") else "RGB")
    assert np.array_equal(read_image(tmp_path / "a.tif", True), expected)


@pytest.mark.parametrize(("mode", "compression"), [("1", "group4"), ("RGB", "jpeg"), ("L", "jpeg")])
def test_fax_and_jpeg_codecs(tmp_path, mode, compression):
    Image.fromarray(RGB).convert(mode).save(tmp_path / "a.tif", compression=compression)
    with Image.open(tmp_path / "a.tif") as image:
        assert np.array_equal(
            read_image(tmp_path / "a.tif", True), image.convert(mode.replace("1", "L"))
        )


@pytest.mark.parametrize(
    ("dtype", "nodata"),
    [
        ("f4", "-10000"),
        ("f4", "-3.402823e+38"),
        ("f8", "-1.797e+308"),
        ("i2", "-9999"),
        ("u2", "65535"),
    ],
)
def test_a_geotiffs_nodata_is_black_and_sets_no_range(tmp_path, dtype, nodata):
    array, expected = RGB.astype(dtype), RGB.copy()
    array[:, :12], expected[:, :12] = float(nodata), 0
    tifffile.imwrite(
        tmp_path / "a.tif", array, photometric="rgb", extratags=[(42113, "s", 0, nodata)]
    )
    assert np.array_equal(read_image(tmp_path / "a.tif", True), expected)


@pytest.mark.parametrize("channels", [2, 3, 5])
@pytest.mark.parametrize(("kind", "axes"), [("imagej", "TCYX"), ("ome", "TCYX"), ("ome", "CZYX")])
def test_a_microscopes_channels_are_colours_and_not_pages(tmp_path, kind, axes, channels):
    frames = noise(2, channels, 30, 40)
    stored = frames if axes == "TCYX" else frames.swapaxes(0, 1)
    options = {kind: True, "metadata": {"axes": axes}, "photometric": "minisblack"}
    tifffile.imwrite(tmp_path / "a.tif", stored, **options)
    expected = np.concatenate([frames, 0 * frames], axis=1)[:, :3].transpose(0, 2, 3, 1)
    assert count_pages(tmp_path / "a.tif") == 2
    assert np.array_equal(list(read_pages(tmp_path / "a.tif")), expected)


@pytest.mark.parametrize("axes", ["TYX", "TCYX"])
def test_an_imagej_stack_that_lists_only_its_first_page_does_not_pass_for_one_image(tmp_path, axes):
    stack = noise(*[2] * (len(axes) - 2), 30, 40)
    tifffile.imwrite(tmp_path / "a.tif", stack, imagej=True, truncate=True, metadata={"axes": axes})
    with pytest.raises(ImageError, match="pages are missing"):
        count_pages(tmp_path / "a.tif")


def test_a_strip_that_was_never_written_is_damage(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", RGB, rowsperstrip=15, compression="zlib")
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+") as file:
        counts = file.pages.first.tags["StripByteCounts"]
        counts.overwrite((counts.value[0], 0))
    with pytest.raises(ImageError, match="rows are missing"):
        read_image(tmp_path / "a.tif", True)


def test_subsampled_ycbcr(tmp_path):
    strip = zlib.compress(bytes([200, 200, 200, 200, 128, 128]) * 16)  # blocks of 2×2 pixels
    options = {"photometric": "ycbcr", "subsampling": (1, 1), "compression": "zlib"}
    tifffile.imwrite(tmp_path / "a.tif", iter([strip]), shape=(8, 8, 3), dtype="u1", **options)
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+") as file:
        file.pages.first.tags["YCbCrSubSampling"].overwrite((2, 2))
    assert np.array_equal(read_image(tmp_path / "a.tif", True), np.full((8, 8, 3), 200))


def test_ycbcr_in_jpeg_tiles(tmp_path):
    flat = np.full((32, 64, 3), (200, 40, 90), np.uint8)
    tifffile.imwrite(tmp_path / "a.tif", flat, compression="jpeg", tile=(32, 32))
    assert np.abs(read_image(tmp_path / "a.tif", True) - flat.astype(int)).max() <= 2
