"""Forked processes, for many short tasks whose threads would only wait for Python's lock."""

import logging
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from logging.handlers import BufferingHandler
from multiprocessing.connection import Connection, Pipe
from queue import SimpleQueue
from traceback import format_exc
from typing import Any, NoReturn

from detector.errors import DetectorError
from detector.runtime.libraries import single_threaded_opencv
from detector.runtime.threads import Item, Result, run_single_threaded, thread_count

_log = logging.getLogger("detector")


def can_fork() -> bool:
    """Only Linux's libraries bear it, and only while no other thread could hold a lock."""
    return sys.platform == "linux" and threading.active_count() == 1


@contextmanager
def in_processes(function: Callable[[Item], Result]) -> Iterator[Callable[[Item], Result]]:
    """`function` for threads to call, where each call runs in a copy of this process.

    The copies share what is loaded by now, and end when this process does, however that is.
    """
    pipes: dict[int, Connection] = {}
    idle: SimpleQueue[Connection] = SimpleQueue()
    try:
        with single_threaded_opencv:  # a copy would wait for ever for OpenCV's threads
            for _ in range(thread_count()):
                ours, theirs = Pipe()
                with theirs:
                    if not (process := os.fork()):
                        _serve(function, theirs, [ours, *pipes.values()])
                pipes[process] = ours
                idle.put(ours)
        yield partial(_call, idle, set())
    finally:
        for pipe in [idle.get() for _ in pipes]:  # once the calls under way have ended
            pipe.close()
            idle.put(pipe)  # a late call must fail, not wait
        for process in pipes:
            with suppress(ChildProcessError):  # where SIGCHLD is ignored
                os.waitpid(process, 0)


def _call(idle: SimpleQueue[Connection], said: set[str], item: Any) -> Any:
    pipe = idle.get()
    try:
        pipe.send(item)
        result, failure, messages = pipe.recv()
    except (EOFError, OSError) as error:
        raise DetectorError(
            "A worker process was killed, perhaps for want of memory. Try fewer --jobs."
        ) from error
    finally:
        idle.put(pipe)
    for level, message in messages:
        if message not in said:  # what is said once would come from every copy
            said.add(message)
            _log.log(level, message)
    if failure:
        raise failure
    return result


def _serve(function: Callable[[Any], Any], pipe: Connection, others: list[Connection]) -> NoReturn:
    try:
        for other in others:  # or the parent's end would outlive the parent
            other.close()
        held = BufferingHandler(sys.maxsize)
        _log.handlers, _log.propagate = [held], False
        while True:
            item, result, failure = pipe.recv(), None, None
            try:
                result = run_single_threaded(function, item)
            except Exception as error:
                error.add_note(format_exc())  # a traceback is not pickled
                failure = error
            pipe.send((result, failure, [(r.levelno, r.getMessage()) for r in held.buffer]))
            held.flush()
    finally:
        os._exit(0)  # on Ctrl-C too. The rest of the stack, and any output, is the parent's
