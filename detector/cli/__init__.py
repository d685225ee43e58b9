"""The command line. Commands import the library only when they run, so help is instant."""

from collections.abc import Sequence


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one command, and exit with its status."""
    from detector.cli.app import app

    app(arguments, prog_name="detector")
