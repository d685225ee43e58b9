"""Each guide's commands run, and print what the guide shows."""

import re
import shutil

import pytest

from tests.guides import GUIDES, follow, read_steps

NUMBER = re.compile(r"(?<![\w.-])(-?\d+(?:,\d{3})*(?:\.\d+)?(?:e-\d+)?%?)(?![\w-])")
# The files that a guide tells its reader to look at.
WRITTEN = {
    "crops": ["roc.png", "report.html", "marked/astronaut.png"],
    "yolo": ["parts/checked/valid/images/tray-01-valid.jpg", "parts/report.html"],
    "kits": ["parts/marked/1-good.jpg", "parts/marked/4-misplaced.jpg"],
    "measuring": ["parts/measured/a.jpg"],
    "belt": ["parts/marked/belt.mp4"],
    "deploying": ["parts/parts.npz"],
}


def is_close(shown, printed, is_rough):
    """Another processor trains a slightly different model, which moves what is not a count.

    Rough results are of the demo's 25 test faces, where one face or false alarm moves a rate.
    """
    a, b = (float(each.replace(",", "").rstrip("%")) for each in (shown, printed))
    if shown.endswith("%"):
        return abs(a - b) <= (8 if is_rough else 0.1)
    if shown.replace(",", "").isdigit():
        return abs(a - b) <= 2 * is_rough
    if is_rough and a < 0.9:
        return b <= 3 * a and (a <= 3 * b or a < 1e-4)
    return abs(a - b) <= max(0.02 * abs(a), 0.03)


def matches(shown, printed, is_rough=False):
    """Whether two lines agree, but for spacing. `…` stands for the start or the end of a line."""
    wanted, got = (NUMBER.split(" ".join(line.strip("… ").split())) for line in (shown, printed))
    if shown.endswith("…"):
        got = [*got[: len(wanted) - 1], "".join(got[len(wanted) - 1 :])[: len(wanted[-1])]]
    if shown.startswith("…"):
        head = "".join(got[: len(got) - len(wanted) + 1])
        got = [head[len(head) - len(wanted[0]) :], *got[len(got) - len(wanted) + 1 :]]
    numbers = zip(wanted[1::2], got[1::2], strict=False)
    return wanted[::2] == got[::2] and all(is_close(*pair, is_rough) for pair in numbers)


@pytest.fixture(scope="module")
def set_ups():
    return {}


@pytest.mark.slow
@pytest.mark.parametrize("page", GUIDES, ids=lambda page: page.stem)
def test_a_guide_gives_what_it_shows(page, tmp_path, set_ups):
    if any("curl" in step.code for step in read_steps(page)) and not shutil.which("curl"):
        pytest.skip("curl is not on the PATH")
    results = follow(page, tmp_path, set_ups)
    assert sum(bool(step.shown) for step, _, _ in results) >= 2
    for step, printed, code in results:
        assert code == (4 if "FAIL" in step.shown else 0), f"{step.code}\n{printed}"
        lines = iter(printed.splitlines())  # so they must come in the same order
        for shown in filter(None, step.shown.splitlines()):
            is_there = any(matches(shown, line, page.stem == "crops") for line in lines)
            assert is_there, f"{step.code}\ndoes not print\n{shown}\nbut\n{printed}"
    assert [name for name in WRITTEN[page.stem] if not (tmp_path / "demo" / name).is_file()] == []


@pytest.mark.parametrize(
    ("shown", "expected"),
    [
        ("a.jpg  2  14.0  pass", True),
        ("a.jpg  2 …", True),
        ("… 14.0  pass", True),
        ("a.jpg  3  14.0  pass", False),
        ("a.jpg  2  15.0  pass", False),
        ("a.jpg  2  14.0  FAIL", False),
        ("a.jpg  2  14.0", False),
        ("a.jpg  3 …", False),
        ("… 15.0  pass", False),
    ],
)
def test_counts_and_words_must_agree_and_other_numbers_nearly(shown, expected):
    assert matches(shown, "a.jpg     2   14.07   pass") == expected
