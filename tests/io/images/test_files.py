import struct
import subprocess
import sys
import zlib

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from detector.errors import ImageError
from detector.io.images.files import (
    check_decodes,
    count_pages,
    image_size,
    is_image_file,
    read_image,
    read_pages,
    write_image,
)
from tests.files import cut_off, exif, noise, save_image

RGB = noise(30, 40, 3)
GREY = cv2.cvtColor(RGB, cv2.COLOR_RGB2GRAY)


def photometric(pixels):
    return "rgb" if pixels.ndim == 3 else "minisblack"


def assert_reads_as(path, expected):
    grey = expected if expected.ndim == 2 else cv2.cvtColor(expected, cv2.COLOR_RGB2GRAY)
    assert np.array_equal(read_image(path, colour=True), expected)
    assert np.array_equal(read_image(str(path), colour=False), grey)
    assert image_size(path) == expected.shape[1::-1]
    check_decodes(path)


@pytest.mark.parametrize("kind", ["PNG", "PPM", "BMP", "TIFF", "WEBP"])
def test_lossless_formats_under_the_wrong_extension(tmp_path, kind):
    path = tmp_path / "-é 猫, #1.JPG"
    Image.fromarray(RGB).save(path, kind, lossless=True)
    assert_reads_as(path, RGB)


@pytest.mark.parametrize("kind", ["PNG", "PPM", "BMP", "TIFF", "GIF"])
def test_grey_files(tmp_path, kind):
    Image.fromarray(GREY).save(tmp_path / "a", kind)
    assert np.array_equal(read_image(tmp_path / "a", colour=False), GREY)


@pytest.mark.parametrize("colour", [True, False])
def test_a_file_its_pillow_image_and_its_array_agree(tmp_path, colour):
    path = save_image(tmp_path / "a.jpg")
    with Image.open(path) as image:
        assert np.array_equal(read_image(image, colour), read_image(path, colour))
        assert np.array_equal(read_image(np.asarray(image), colour), read_image(path, colour))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("mode", "suffix"),
    [("RGBA", "png"), ("LA", "png"), ("CMYK", "tif"), ("P", "png"), ("1", "png")],
)
def test_modes(tmp_path, mode, suffix, monkeypatch):
    monkeypatch.setattr(
        "detector.io.images.pixels._STRIP_BYTES", 280
    )  # strips of 7 rows, and a short last one
    image = Image.fromarray(RGB).convert(mode)
    expected = np.asarray(image.convert("L" if mode in ("LA", "1") else "RGB"))
    if mode.endswith("A"):
        image.putalpha(Image.fromarray(noise(30, 40, seed=1)))
    options = {"transparency": bytes(range(100))} if mode == "P" else {}
    image.save(tmp_path / f"a.{suffix}", **options)
    assert_reads_as(tmp_path / f"a.{suffix}", expected)


@pytest.mark.parametrize("factor", [257, 256, 16])
@pytest.mark.parametrize("suffix", ["png", "tif", "pnm"])
@pytest.mark.parametrize("clean", [GREY, RGB], ids=["grey", "colour"])
def test_16_and_12_bits(tmp_path, clean, suffix, factor):
    path = tmp_path / f"a.{suffix}"
    cv2.imwrite(str(path), (clean if clean.ndim == 2 else clean[..., ::-1]) * np.uint16(factor))
    assert_reads_as(path, clean)
    with Image.open(path) as image:
        assert np.array_equal(read_image(image, colour=True), clean)


@pytest.mark.parametrize("top", [1, 255])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("clean", [GREY, RGB], ids=["grey", "colour"])
def test_float_tiff(tmp_path, clean, dtype, top):
    tifffile.imwrite(
        tmp_path / "a.tif", (clean / 255 * top).astype(dtype), photometric=photometric(clean)
    )
    assert_reads_as(tmp_path / "a.tif", clean)


@pytest.mark.parametrize("orientation", range(10))
@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif"])
def test_exif_rotation_agrees_with_pillow(tmp_path, suffix, orientation):
    path = save_image(tmp_path / f"a.{suffix}", exif=exif(orientation))
    with path.open("rb") as stream:
        assert_reads_as(path, np.asarray(ImageOps.exif_transpose(Image.open(stream))))
    with Image.open(path) as image:
        for _ in ("before loading", "after"):
            assert np.array_equal(read_image(image, True), read_image(path, True))


@pytest.mark.parametrize("deep", [RGB * np.uint16(257), RGB / np.float32(255), GREY])
def test_tiff_is_turned_once_by_either_decoder(tmp_path, deep):
    tifffile.imwrite(
        tmp_path / "a.tif", deep, photometric=photometric(deep), extratags=[(274, "H", 1, 6)]
    )
    assert_reads_as(tmp_path / "a.tif", np.rot90(RGB if deep.ndim == 3 else GREY, -1).copy())


def test_damaged_exif_is_harmless(tmp_path):
    Image.fromarray(RGB).save(tmp_path / "a.png", exif=b"Exif\0\0nonsense")
    assert_reads_as(tmp_path / "a.png", RGB)


def test_heic(tmp_path):
    pillow_heif = pytest.importorskip("pillow_heif")
    ramp = np.dstack([np.tile(np.arange(64, dtype=np.uint8) * 4, (48, 1))] * 3)
    picture = pillow_heif.from_pillow(Image.fromarray(ramp))
    picture.save(tmp_path / "a.heic", quality=-1, exif=exif(6).tobytes())
    pixels = read_image(tmp_path / "a.heic", colour=True)
    assert image_size(tmp_path / "a.heic") == (48, 64)
    assert np.abs(pixels.astype(int) - np.rot90(ramp, -1)).max() <= 3


def test_heic_without_the_extra_says_how_to_get_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    (tmp_path / "a.jpg").write_bytes(b"\0\0\0\x18ftypheic\0\0\0\0mif1heic")
    with pytest.raises(ImageError, match=r"a\.jpg.*`heic` extra"):
        read_image(tmp_path / "a.jpg", colour=True)


def test_inria_crops_that_opencv_cannot_read(shared_data):
    shapes = [read_image(path, True).shape for path in (shared_data / "odd").glob("*.png")]
    assert shapes == [(160, 96, 3)] * 3


@pytest.mark.parametrize("suffix", ["jpg", "png", "ppm", "bmp", "tif", "gif", "webp"])
def test_cut_off_files_are_named(tmp_path, suffix):
    path = cut_off(save_image(tmp_path / f"short.{suffix}"))
    for read in (check_decodes, lambda path: read_image(path, colour=True)):
        with pytest.raises(ImageError, match=f"short.{suffix}"):
            read(path)


@pytest.mark.parametrize(
    ("content", "reason"),
    [(None, "No such file"), (b"", "empty"), (b"<html>", "not a JPEG"), (b"II*\0", "damaged")],
)
def test_other_files_are_named(tmp_path, content, reason):
    if content is not None:
        (tmp_path / "a.png").write_bytes(content)
    with pytest.raises(ImageError, match=rf"a\.png: .*{reason}"):
        image_size(tmp_path / "a.png")


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [13_300, 100_000])
def test_too_many_pixels_are_refused_from_the_header(tmp_path, side):
    content = bytearray(save_image(tmp_path / "a.png").read_bytes())
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (tmp_path / "a.png").write_bytes(content)
    with pytest.raises(ImageError, match="175 megapixels"):
        read_image(tmp_path / "a.png", colour=True)


def test_writing(tmp_path):
    write_image(tmp_path / "new" / "é.PNG", RGB)
    assert_reads_as(tmp_path / "new" / "é.PNG", RGB)
    with pytest.raises(ImageError, match=r"a\.text"):
        write_image(tmp_path / "a.text", RGB)


def test_importing_is_light():
    check = (
        "import sys, detector.io.images.files; print({'scipy', 'skimage', 'yaml'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == "set()"


@pytest.mark.parametrize("progressive", [False, True])
def test_a_jpeg_may_lack_its_end_marker_but_nothing_more(tmp_path, progressive):
    path = save_image(tmp_path / "a.jpg", progressive=progressive, exif=exif(6))
    whole, content = read_image(path, colour=True), path.read_bytes()
    for missing in (1, 2):
        path.write_bytes(content[:-missing])
        assert np.array_equal(read_image(path, colour=True), whole)
        check_decodes(path)
    with pytest.raises(ImageError, match="cut off"):
        read_image(content[:-30], colour=True)


@pytest.mark.parametrize("ink", [0, 255])
@pytest.mark.parametrize(
    ("mode", "suffix"), [("RGBA", "png"), ("LA", "png"), ("P", "png"), ("RGBA", "tif")]
)
def test_ink_in_alpha_is_shown_on_a_ground(tmp_path, mode, suffix, ink):
    image, options = Image.new(mode.replace("P", "LA"), (40, 30), "white" if ink else "black"), {}
    image.putalpha(Image.fromarray(GREY))
    if mode == "P":
        image, options = Image.fromarray(GREY), {"transparency": bytes(range(256))}
        image.putpalette([ink] * 768)
    image.save(tmp_path / f"a.{suffix}", **options)
    assert np.array_equal(read_image(tmp_path / f"a.{suffix}", False), GREY if ink else 255 - GREY)


def test_ink_in_the_alpha_of_16_bits(tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), np.dstack([0 * RGB, GREY]) * np.uint16(257))
    assert np.array_equal(read_image(tmp_path / "a.png", False), 255 - GREY)


@pytest.mark.parametrize("alpha", [0, 255])
def test_an_even_alpha_changes_nothing(alpha):
    assert np.array_equal(read_image(np.dstack([RGB, np.full_like(GREY, alpha)]), True), RGB)


@pytest.mark.parametrize(
    "kind", ["JPEG", "PNG", "PPM", "BMP", "TIFF", "GIF", "WEBP", "JPEG2000", "AVIF"]
)
def test_an_image_is_known_by_its_content_even_if_cut_off(tmp_path, kind):
    assert is_image_file(cut_off(save_image(tmp_path / "a", format=kind)))


@pytest.mark.parametrize("content", [b"", b"BMW parts list", b"P1 is a part", b"\0\0\0 ftypisom"])
def test_other_files_are_no_images(tmp_path, content):
    (tmp_path / "a.jpg").write_bytes(content)
    assert not any(map(is_image_file, [tmp_path / "a.jpg", tmp_path, tmp_path / "missing"]))


@pytest.mark.parametrize("kind", ["GIF", "PNG", "WEBP", "TIFF"])
def test_every_frame_of_an_animation_is_read(tmp_path, kind):
    frames = [noise(30, 40, seed=seed) for seed in range(3)]
    first, *rest = map(Image.fromarray, frames)
    first.save(tmp_path / "a", kind, save_all=True, append_images=rest, lossless=True)
    assert count_pages(tmp_path / "a") == 3
    assert np.array_equal([read_image(each, False) for each in read_pages(tmp_path / "a")], frames)


@pytest.mark.parametrize("magic", [b"P5", b"P6"])
def test_a_netpbm_files_stated_maximum_is_white(magic):
    clean = RGB if magic == b"P6" else GREY
    values = np.rint((clean + 0.5) / 256 * 3000).astype(">u2")
    content = magic + b"\n# 1 2 3\n40 30\n3000\n" + values.tobytes()
    assert np.array_equal(read_image(content, True), clean)


def test_too_little_memory_is_an_error_that_names_the_file(tmp_path, monkeypatch):
    monkeypatch.setattr(tifffile.TiffPage, "asarray", lambda *_, **__: np.empty(1 << 60, np.uint8))
    with pytest.raises(ImageError, match=r"a\.tif: there is too little memory.*Shrink"):
        read_image(save_image(tmp_path / "a.tif"), True)
