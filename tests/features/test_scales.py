import pytest

from detector.errors import ImageError
from detector.features.scales import ScaleRange
from detector.features.window import Window

TALL = ScaleRange(Window(("hog",), 8, 7, 14, 5, 12), 96, None, 4)
WIDE = ScaleRange(Window(("hog",), 8, 9, 4, 8, 3), 20, 80, 4)


def test_an_image_smaller_than_the_object_has_no_level():
    assert TALL.strides(200, 95) == []
    assert TALL.strides(40, 96)[0] == 8


def test_enlarging_past_the_limit_is_refused():
    with pytest.raises(ImageError, match="Raise the smallest size"):
        TALL.limited(1, None).strides(4000, 3000)


@pytest.mark.parametrize(
    ("given", "used"),
    [
        ((None, None), (20, 80)),
        ((30, 40), (30, 40)),
        ((60, None), (60, None)),
        ((10, None), (10, 80)),
        ((None, 9), (9, 9)),
    ],
)
def test_a_given_size_overrules_the_learned_ones(given, used):
    scales = WIDE.limited(*given)
    assert (scales.min_size, scales.max_size) == used
