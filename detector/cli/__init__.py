"""The command line. Commands import the library only when they run, so help is instant."""

import atexit
import gc

from detector.cli.signals import unwind_on_signals

_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def main() -> None:
    """Run one command, and exit with its status."""
    # Numba makes a great many lasting objects. Searching them for garbage, while they are made and
    # again on leaving, would take a third of a short run.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)

    with unwind_on_signals():
        from detector.cli.app import app

        app(prog_name="detector")
