import io

import numpy as np
import pytest
from PIL import Image

from detector.errors import ImageError
from detector.io.images.files import check_decodes, count_pages, read_image
from tests.files import noise

END = b"\xff\xd9"
PICTURE = Image.fromarray(noise(30, 40, 3)).resize((161, 123))
KINDS = {
    "baseline": {},
    "optimised": {"optimize": True, "subsampling": 0},
    "progressive": {"progressive": True},
    "restart markers": {"restart_marker_rows": 1},
}
QUIRKS = {
    "none": lambda c: c,
    "trailing bytes": lambda c: c + bytes(500) + noise(500).tobytes(),
    "bytes between segments": lambda c: c.replace(b"\xff\xdb", b"stray\xff\xdb", 1),
    "bytes before the end": lambda c: c[:-2] + b"stray bytes, and more of them" + END,
    "padding before the end": lambda c: c[:-2] + bytes(3000) + END,
    "bytes before restarts": lambda c: c.replace(b"\xff\xd1", b"a dozen bytes\xff\xd1"),
    "no end marker": lambda c: c[:-2],
    "padding for an end marker": lambda c: c[:-2] + bytes(3000),
    "unknown JFIF version": lambda c: c.replace(b"JFIF\0\1", b"JFIF\0\3"),
    "zeros in a scan header": lambda c: c.replace(b"\x11\0\x3f\0", b"\x11\0\0\0", 1),
}
DAMAGE = {
    "cut": lambda c, at: c[:at],
    "cut and ended": lambda c, at: c[:at] + END,
    "zeros to the end": lambda c, at: c[:at].ljust(len(c), b"\0"),
    "zeros to the end marker": lambda c, at: c[:at].ljust(len(c) - 2, b"\0") + END,
    "a zeroed sector": lambda c, at: c[:at] + bytes(512) + c[at + 512 :],
}


def encode(image=PICTURE, **options):
    image.save(stream := io.BytesIO(), "JPEG", **options)
    return stream.getvalue()


@pytest.mark.parametrize("quirk", QUIRKS)
@pytest.mark.parametrize("kind", KINDS)
def test_a_quirk_changes_no_pixel(tmp_path, kind, quirk):
    content = encode(**KINDS[kind])
    (path := tmp_path / "a.jpg").write_bytes(QUIRKS[quirk](content))
    assert np.array_equal(read_image(path, True), Image.open(io.BytesIO(content)))
    check_decodes(path)


@pytest.mark.parametrize("quirk", ["none", "bytes between segments", "unknown JFIF version"])
@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("kind", KINDS)
def test_lost_data_is_damage(tmp_path, kind, damage, quirk):
    content = QUIRKS[quirk](encode(**KINDS[kind]))
    for at in np.random.default_rng(0).integers(len(content) // 4, len(content) - 600, 8):
        (path := tmp_path / "a.jpg").write_bytes(DAMAGE[damage](content, at))
        for read in (check_decodes, lambda path: read_image(path, False)):
            with pytest.raises(ImageError, match=r"a\.jpg: it is damaged"):
                read(path)


def test_a_progressive_file_needs_its_last_scan():
    content = encode(progressive=True)
    with pytest.raises(ImageError, match="scans are missing"):
        read_image(content[: content.rindex(b"\xff\xc4")] + END, True)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK"])
def test_a_flat_area_is_no_damage_though_it_may_be_coded_as_zeros(mode, kind):
    canvas = Image.new("RGB", (800, 600), "grey")
    canvas.paste(PICTURE.resize((16, 16)), (400, 0))
    content = encode(canvas.convert(mode), **KINDS[kind])
    expected = Image.open(io.BytesIO(content)).convert(mode.replace("CMYK", "RGB"))
    assert np.array_equal(read_image(content, True), expected)


def test_an_mpo_is_its_first_picture(tmp_path):
    PICTURE.save(tmp_path / "a.jpg", "MPO", save_all=True, append_images=[PICTURE.rotate(90)])
    assert count_pages(tmp_path / "a.jpg") == 1
    assert np.array_equal(read_image(tmp_path / "a.jpg", True), read_image(encode(), True))


def test_a_pillow_image_is_checked_too_and_keeps_its_draft_size():
    with pytest.raises(ImageError, match="damaged"):
        read_image(Image.open(io.BytesIO(encode()[:2000] + END)), True)
    image = Image.open(io.BytesIO(encode()))
    image.draft("RGB", (80, 60))
    assert read_image(image, True).shape == (62, 81, 3)
