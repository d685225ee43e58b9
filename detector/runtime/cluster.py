"""Spread coarse tasks over threads or, inside `with cluster(address)`, over Dask workers."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import islice
from typing import Any

from detector.errors import SettingsError
from detector.runtime.threads import Item, Result, map_in_order, run_single_threaded

CONNECT_SECONDS = 5
_TASKS_PER_THREAD = 16  # in flight at once: enough to fill the cluster, few enough to stream

_client: ContextVar[Any] = ContextVar("client", default=None)


@contextmanager
def cluster(address: str | None) -> Iterator[None]:
    """Send `map_on_cluster` to the Dask scheduler at `address`. None keeps its tasks here."""
    if address is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise SettingsError(
            "A scheduler needs Dask: install this package with its `cluster` extra."
        ) from error
    try:
        client = Client(address, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise SettingsError(
            f"No Dask scheduler answers at {address}. Check the address, and that it is running."
        ) from error
    with client:
        try:
            client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        except TimeoutError as error:
            raise SettingsError(f"The scheduler at {address} has no workers. Start one.") from error
        token = _client.set(client)
        try:
            yield
        finally:
            _client.reset(token)


def map_on_cluster(
    function: Callable[[Item], Result], items: Iterable[Item], jobs: int | None = None
) -> Iterator[Result]:
    """Like `map_in_order`, but on the cluster if there is one. All arguments must pickle."""
    client = _client.get()
    if client is None:
        yield from map_in_order(function, items, jobs)
        return
    from joblib import Parallel, delayed, parallel_config

    task, remaining = delayed(run_single_threaded), iter(items)
    width = _TASKS_PER_THREAD * max(1, sum(client.nthreads().values()))
    while batch := list(islice(remaining, width)):
        with parallel_config(backend="dask", client=client):
            results = Parallel(n_jobs=-1)(task(function, item) for item in batch)
        yield from results
