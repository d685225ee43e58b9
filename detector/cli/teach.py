"""`detector teach`"""

from pathlib import Path
from threading import Thread
from typing import Annotated

from typer import Argument, Option

from detector.cli import options
from detector.cli.messages import reporting, say
from detector.wording import counted


def teach(
    folder: Annotated[Path, Argument(metavar="FOLDER", help="The images, also in subfolders.")],
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            metavar="MODEL",
            help="The model file to write.  [default: FOLDER/detector-model.npz]",
        ),
    ] = None,
    marks: Annotated[
        Path | None,
        Option(
            metavar="FILE.json",
            help="The COCO file of your marks.  [default: FOLDER/detector-marks.json]",
        ),
    ] = None,
    boxes: Annotated[
        list[Path] | None,
        Option(metavar="PATH", help="Annotations to start from, in any format. Repeat for more."),
    ] = None,
    config: options.Config = None,
    features: options.Features = None,
    rotation: Annotated[
        str | None,
        Option(
            metavar="none|any|DEGREES",
            help="How far objects may be rotated.  [default: any, once you draw rotated boxes]",
        ),
    ] = None,
    port: Annotated[
        int, Option(metavar="N", help="[default: any that is free]", show_default=False)
    ] = 0,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the address.")] = False,
    jobs: options.Jobs = None,
) -> None:
    """Teach a detector in the browser, from a few marks.

    Draw a few boxes, and it proposes the rest. The marks and the model are saved as you go.
    """
    import webbrowser

    from detector.teaching.session import Session
    from detector.web.hosting import derive_secret, listen, run, url_of
    from detector.web.teach.app import make_app
    from detector.web.teach.views import list_notices

    with listen(port=port) as listener:
        # It outlasts a restart, so that an open tab can still send what it has not saved.
        secret = derive_secret(url := url_of(listener), folder.resolve(), marks and marks.resolve())
        with reporting(quiet=True):
            settings = {"features": features, "rotation": rotation}
            session = Session(folder, output, marks, boxes or (), config, jobs, **settings)
        with session:
            app = make_app(session, secret)
            for notice in list_notices(session):
                say(notice)
            if count := session.importable:
                say(f"The page offers to copy new annotations of {counted(count, 'image')}.")
            say(f"Teaching from {counted(len(session.folder.names), 'image')}. Ctrl-C stops it.")
            print(f"{url}/{secret}", flush=True)
            if not no_browser:  # some browsers do not return until they are closed
                Thread(target=webbrowser.open, args=(f"{url}/{app.ticket}",), daemon=True).start()
            run(app, listener)
    for what, path in (("marks are", session.store.path), ("model is", session.output)):
        if path.exists():
            say(f"The {what} in {path}")
    if session.is_model_behind():
        say(f"It has not learned the last marks. Run this again, or train on {session.store.path}.")
