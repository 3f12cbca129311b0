"""`kinevox app`."""

import threading
import webbrowser
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from kinevox.cli.console import console
from kinevox.core.extras import needs_extra


def browse(
    folder: Annotated[
        Path, Argument(help="Where the takes are, and where dropped videos and results go.")
    ] = Path(),
    no_browser: Annotated[
        bool, Option("--no-browser", help="Only print the address, and open no browser.")
    ] = False,
) -> None:
    """Run, review, fix and export takes on a page in the browser."""
    needs_extra("app", "The app", "nicegui", "pydantic", "starlette", "uvicorn")
    from kinevox.app.server import open_app
    from kinevox.cli.summary import summary

    with suppress(KeyboardInterrupt), open_app(folder, summary) as server:
        print(server.address, flush=True)
        console.print("The app is at that address, for this machine only. Ctrl-C closes it.")
        if not no_browser:  # on a thread, as some browsers' commands return only when they close
            threading.Thread(target=webbrowser.open, args=[server.address], daemon=True).start()
        server.answer()
