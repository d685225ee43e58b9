"""How a command ends: a status and at most a short message, never a traceback for bad input."""

import io
import os
import sys
from contextlib import suppress
from typing import Any

import typer
from typer.core import TyperGroup

from detector.cli.messages import say
from detector.cli.signals import Terminated
from detector.errors import DetectorError

FAILED = 1  # 2 is a mistake in the arguments
SOME_SKIPPED = 3
UNEXPECTED_COUNT = 4
INTERRUPTED = 130  # as shells report SIGINT
PIPE_CLOSED = 141  # SIGPIPE


class GuardedGroup(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # any file name can be printed
        try:
            try:
                return super().invoke(ctx)
            finally:
                _flush_results()
        except BrokenPipeError:
            raise typer.Exit(PIPE_CLOSED) from None
        except Terminated as ending:
            raise typer.Exit(128 + ending.args[0]) from None
        except KeyboardInterrupt:
            say("Interrupted.")
            raise typer.Exit(INTERRUPTED) from None
        except (DetectorError, OSError, MemoryError) as error:
            say(f"Error: {_explain(error)}")
            raise typer.Exit(FAILED) from None


def _flush_results() -> None:
    try:
        sys.stdout.flush()
    except OSError:
        with suppress(OSError):  # or Python would try again as it exits, and complain
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise


def _explain(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "Out of memory. Try fewer --jobs, or a larger --min-size."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return str(error)
