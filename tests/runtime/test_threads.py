import threading
from itertools import count, islice

import pytest

from detector.errors import SettingsError
from detector.runtime.threads import limit_threads, map_in_order, map_on_threads, thread_count

both = pytest.mark.parametrize("run", [map_on_threads, map_in_order])


@both
@pytest.mark.parametrize("jobs", [1, 2, None])
def test_results_keep_their_order(run, jobs):
    assert list(run(abs, range(0, -200, -1), jobs)) == list(range(200))


@both
def test_a_failure_reaches_the_caller(run):
    with pytest.raises(ZeroDivisionError):
        list(run(lambda x: 1 / x, [3, 2, 1, 0, 1], None))


@both
def test_nested_work_starts_no_further_threads(run):
    def inner(_):
        return set(
            map_on_threads(lambda _: threading.get_ident(), range(20), None)
        ), threading.get_ident()

    assert all(used == {own} for used, own in run(inner, range(6), None))


def test_a_stream_reads_only_a_little_ahead():
    source = count()
    assert list(islice(map_in_order(abs, source, 2), 3)) == [0, 1, 2]
    assert next(source) < 20


def test_jobs_must_be_positive():
    with pytest.raises(SettingsError, match="jobs is 0"):
        thread_count(0)


def test_a_limit_holds_for_everything_inside_it_and_no_longer():
    before = thread_count()
    with limit_threads(1), limit_threads(8):
        assert (thread_count(), thread_count(2), thread_count(-1)) == (1, 1, 1)
    assert thread_count() == before
