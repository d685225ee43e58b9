"""Locks that a forked child can still take."""

import os
from collections.abc import Callable
from typing import Any


def hold_during_forks(lock: Any, in_child: Callable[[], None] | None = None) -> None:
    """Or the child could wait for a thread that it does not have. `in_child` must release it."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(
            before=lock.acquire,
            after_in_parent=lock.release,
            after_in_child=in_child or lock.release,
        )
