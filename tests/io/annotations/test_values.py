import pytest

from detector.errors import AnnotationError
from detector.io.annotations.values import flag, label_text, number


@pytest.mark.parametrize(
    "text", ["1234.5", " 1234,5 ", "1,234.5", "1.234,5", "1\u00a0234,5", "1'234.5", "１２３４．５"]
)
def test_spellings_of_a_number(text):
    assert number(text, "x", "here") == 1234.5


@pytest.mark.parametrize("text", [None, "", "n/a", "inf", 1e300, "1,234", "1 2", "1.2.3"])
def test_what_is_no_coordinate(text):
    with pytest.raises(AnnotationError, match="here: x is"):
        number(text, "x", "here")


def test_flags():
    assert [flag(text, "f", "here") for text in (None, " 0", 1, "TRUE")] == [0, 0, 1, 1]
    with pytest.raises(AnnotationError, match="here: f is 'maybe'"):
        flag("maybe", "f", "here")


@pytest.mark.parametrize("text", [" big\u00a0dog", "big\r\n\tdog", "big dog\0"])
def test_invisible_differences_make_no_new_label(text):
    assert label_text(text) == "big dog"
