"""The commands, gathered into one program."""

from typing import Annotated

import typer

from detector import __version__
from detector.cli import (
    compare,
    count,
    data,
    demo,
    detect,
    evaluate,
    inspect,
    serve,
    svm,
    teach,
    threshold,
    train,
)
from detector.cli.exits import GuardedGroup

app = typer.Typer(
    cls=GuardedGroup,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
app.command()(demo.demo)
app.command()(data.data)
app.command()(teach.teach)
app.command()(train.train)
app.command()(detect.detect)
app.command()(count.count)
app.command()(serve.serve)
app.command()(evaluate.evaluate)
app.command()(inspect.inspect)
app.command()(threshold.threshold)
app.command()(compare.compare)
app.add_typer(svm.app, name="svm")


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"detector {__version__}")
        raise typer.Exit


@app.callback()
def _program(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    """Train an object detector from your own images, on a CPU. Start with `detector demo`."""
