from types import SimpleNamespace

import pytest

from detector.errors import Cancelled
from detector.runtime import deadline
from detector.runtime.deadline import Deadline, keep_pace
from detector.runtime.threads import map_on_threads


def test_work_that_cannot_end_in_time_is_given_up_after_two_steps(monkeypatch):
    spent = []
    monkeypatch.setattr(deadline, "time", SimpleNamespace(monotonic=lambda: sum(spent)))

    def work(steps):
        for seconds in keep_pace([5] + [1] * steps):  # the first includes a warm-up
            spent.append(seconds)

    Deadline(20).run(work, 15)
    assert len(spent) == 16
    with pytest.raises(Cancelled):
        Deadline(20).run(work, 16)
    assert len(spent) == 18


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_cancelled_deadline_stops_a_map_and_nothing_after_it(jobs):
    (limit := Deadline(600)).cancel()
    with pytest.raises(Cancelled):
        limit.run(map_on_threads, abs, range(1000), jobs)
    assert map_on_threads(abs, [-1, -2], jobs) == [1, 2]
