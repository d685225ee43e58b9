"""`detector serve`"""

import re
from typing import Annotated

from typer import Option

from detector.cli import options
from detector.cli.messages import reporting, say
from detector.errors import SettingsError


def serve(
    model: options.ModelFile,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Where to listen. Beyond localhost, it needs a token.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(metavar="N", help="0 takes any that is free.")] = 8000,
    token: Annotated[
        str | None,
        Option(metavar="TEXT", envvar="DETECTOR_TOKEN", help="The bearer token that clients send."),
    ] = None,
    max_megabytes: Annotated[
        float, Option(metavar="MB", min=0.001, max=1e4, help="The largest request.")
    ] = 32,
    max_megapixels: Annotated[
        float, Option(metavar="MP", min=0.001, help="The largest image.")
    ] = 50,
    max_seconds: Annotated[
        float, Option(metavar="S", min=0.001, help="The longest search of one image.")
    ] = 20,
    queue: Annotated[int, Option(metavar="N", min=0, help="How many requests may wait.")] = 64,
    jobs: options.Jobs = None,
    quiet: options.Quiet = False,
) -> None:
    """Answer detection requests over HTTP."""
    from detector.web import hosting
    from detector.web.service import Limits, create_app

    if token is None and not hosting.is_loopback(host):
        raise SettingsError(
            f"Other machines can reach {host}, so it needs a token. Set DETECTOR_TOKEN, or give "
            "--token."
        )
    if token is not None and not re.fullmatch("[!-~]+", token):
        raise SettingsError("A token is letters, digits and signs of ASCII, without spaces.")
    with reporting(quiet):
        limits = Limits(max_megabytes, max_megapixels, queue, max_seconds)
        app = create_app(model, limits, token, jobs)
        with hosting.listen(host, port) as listener:
            if not quiet:
                say(f"Serving {model} at {hosting.url_of(listener)}")
            hosting.run(app, listener)
