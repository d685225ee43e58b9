import pytest

from detector.config import Settings
from detector.training import effort
from detector.training.examples import Quota


def test_more_effort_copies_more(flags):
    quick, normal, thorough = (
        Quota.of(flags.specs[0], flags.sources * 40, Settings(effort=name)).positives
        for name in ("quick", "normal", "thorough")
    )
    assert quick < normal < thorough


@pytest.mark.parametrize(
    ("elapsed", "said"),
    [(1, []), (14, ["About 40 seconds left."]), (100, ["About 5 minutes left."])],
)
def test_the_time_left_is_said_in_round_figures(monkeypatch, caplog, elapsed, said):
    monkeypatch.setattr(effort, "monotonic", lambda: elapsed)
    with caplog.at_level("INFO", "detector"):
        effort.Stopwatch(0, batch=1, batches=6).say_time_left(done=0.5)
    assert caplog.messages == said
