"""Spreading still images over threads, processes or a cluster."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import chain

from detector.pipeline.finder import Finder, Finding, ImageTask
from detector.runtime.cluster import map_on_cluster
from detector.runtime.processes import can_fork, in_processes
from detector.runtime.threads import map_in_order, run_single_threaded, thread_count

_GROUP = 8  # images in one task, at most
_GROUPS_PER_THREAD = 32  # at least, so that the threads finish together
_WORTH_A_PROCESS = 16  # images


@contextmanager
def examine_images(
    finder: Finder, tasks: Sequence[ImageTask], may_fork: bool
) -> Iterator[Iterator[Finding]]:
    """Give the findings in order. A lone image gets every thread; of many, each gets one."""
    work = finder.examine_images
    # A network lets go of Python's lock, and its runtime does not survive a fork.
    has_network = finder.search.model.has_network
    is_many = 1 < thread_count() <= len(tasks) // _WORTH_A_PROCESS
    if len(tasks) == 1:
        yield iter(work(tasks))
    elif may_fork and is_many and not has_network and can_fork():  # a cluster's client cannot
        first = run_single_threaded(work, tasks[:1])  # loads compiled code for all the processes
        with in_processes(work) as apart, closing(map_in_order(apart, _group(tasks[1:]))) as done:
            yield chain(first, chain.from_iterable(done))
    else:
        yield chain.from_iterable(map_on_cluster(work, _group(tasks)))


def _group(tasks: Sequence[ImageTask]) -> list[Sequence[ImageTask]]:
    """Hand out a few images at a time, so that a slow one seldom idles other threads."""
    size = min(1 + len(tasks) // (_GROUPS_PER_THREAD * thread_count()), _GROUP)
    return [tasks[start : start + size] for start in range(0, len(tasks), size)]
