import numpy as np
import pytest

from detector.visualisation.banner import _wrap, add_banner
from tests.files import noise


@pytest.mark.parametrize("width", [1, 40, 640])
@pytest.mark.parametrize("texts", [[], ["bolt: 1, wanted 2"], ["Größe\n\udce9 " * 40] * 30])
def test_it_hides_nothing_and_keeps_its_height_in_a_video(width, texts):
    picture = noise(30, width, 3)
    assert np.array_equal(add_banner(picture, False, texts)[:30], picture)
    assert add_banner(picture, False, texts, False).shape == add_banner(picture, None, []).shape


def test_each_reason_is_written():
    reasons, picture = [f"part {n}: 1, wanted 2" for n in range(8)], noise(4, 640, 3)
    banner = add_banner(picture, False, reasons)
    for index in range(8):
        changed = [each + "0" * (n == index) for n, each in enumerate(reasons)]
        assert not np.array_equal(add_banner(picture, False, changed), banner)


def test_a_count_stays_on_the_row_of_its_label():
    for width in range(0, 300, 20):
        rows = _wrap("bolt: 2, nut: 4, washer: 12", 20, width)
        assert " ".join(rows) == "bolt: 2, nut: 4, washer: 12"
        assert not any(row.endswith(":") for row in rows)
