"""Many still images, spread over the cores."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import chain
from pathlib import Path

from detector.cli.batch.finder import Finder
from detector.cli.batch.saving import Pictures
from detector.datasets.detections import Detections
from detector.errors import ImageError
from detector.runtime.cluster import map_on_cluster
from detector.runtime.processes import can_fork, in_processes
from detector.runtime.threads import map_in_order, run_single_threaded, thread_count

_GROUP = 8  # images in one task, at most
_GROUPS_PER_THREAD = 32  # at least, so that the threads finish together
_WORTH_A_PROCESS = 16  # images

Tasks = Sequence[tuple[Path, Pictures]]


@contextmanager
def in_images(finder: Finder, tasks: Tasks) -> Iterator[Iterator[Detections | ImageError]]:
    """What each image gives, in order. A lone one gets every thread; of many, each gets one."""
    work = finder.in_images
    # A network lets go of Python's lock, and its runtime does not survive a fork.
    has_network = any(each.window.network for each in finder.detector.model.templates)
    is_many = 1 < thread_count() <= len(tasks) // _WORTH_A_PROCESS
    if len(tasks) == 1:
        yield iter(work(tasks))
    elif is_many and not has_network and can_fork():  # a cluster's client has threads, so it cannot
        first = run_single_threaded(
            work, tasks[:1]
        )  # loads the compiled code, for the processes to share
        with in_processes(work) as apart, closing(map_in_order(apart, _groups(tasks[1:]))) as done:
            yield chain(first, chain.from_iterable(done))
    else:
        yield chain.from_iterable(map_on_cluster(work, _groups(tasks)))


def _groups(tasks: Tasks) -> list[Tasks]:
    """Images differ in cost. Handed out a few at a time, a slow one seldom idles other threads."""
    size = min(1 + len(tasks) // (_GROUPS_PER_THREAD * thread_count()), _GROUP)
    return [tasks[start : start + size] for start in range(0, len(tasks), size)]
