"""Keep locks usable in a forked child."""

import os
from collections.abc import Callable
from typing import Any


def hold_during_forks(lock: Any, in_child: Callable[[], None] | None = None) -> None:
    """Take `lock` around each fork, so that no child inherits it held. `in_child` releases it."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(
            before=lock.acquire,
            after_in_parent=lock.release,
            after_in_child=in_child or lock.release,
        )
