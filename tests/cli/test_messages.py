import logging
import sys
import warnings

import pytest

from detector.cli import messages
from detector.runtime.progress import track


def work(quiet):
    with messages.reporting(quiet):
        for item in track(range(3), "Counting", 3):
            logging.getLogger("detector.part").info("At [bold]%d", item)
        logging.getLogger("detector.part").warning("Mind the gap")


@pytest.fixture(autouse=True)
def a_line_for_every_item(monkeypatch):
    monkeypatch.setattr(messages, "SECONDS_BETWEEN_LINES", 0)


def test_a_log_gets_plain_lines(capsys):
    work(quiet=False)
    out, err = capsys.readouterr()
    assert out == ""
    assert err.endswith("At [bold]2\nCounting: 3 of 3\nWarning: Mind the gap\n")


def test_a_terminal_gets_bars_that_go_when_they_are_done(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    work(quiet=False)
    out, err = capsys.readouterr()
    during, after = err.split("Mind the gap")
    assert out == "" and "0/3" in during and "At [bold]2" in during
    assert "3 of 3" not in during and "Counting" not in after


def test_quiet_leaves_only_warnings(capsys):
    work(quiet=True)
    assert capsys.readouterr().err == "Warning: Mind the gap\n"


def test_a_python_warning_comes_without_its_source_line(capsys):
    with messages.reporting(quiet=True):
        warnings.warn("Not converged", stacklevel=1)
    assert capsys.readouterr().err == "Warning: Not converged\n"
