"""The `kinevox` command. Commands import their work as they run, so that help is instant."""

import atexit
import gc
import sys

from typer import Typer

from kinevox.cli.browser import browse
from kinevox.cli.calibrate import calibrate
from kinevox.cli.check import check
from kinevox.cli.console import console, show_library_messages
from kinevox.cli.demo import demo
from kinevox.cli.evaluate import evaluate
from kinevox.cli.export import export
from kinevox.cli.live import live
from kinevox.cli.run import run
from kinevox.cli.train import train
from kinevox.cli.view import view
from kinevox.core.errors import KinevoxError

app = Typer(
    help="Markerless motion capture: footage from one camera or many in, 3D skeletons out.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command("app")(browse)
for command in (run, demo, check, calibrate, view, export, live, train):
    app.command()(command)
app.add_typer(evaluate, name="evaluate")


def main(arguments: list[str] | None = None) -> None:
    show_library_messages()
    atexit.register(gc.freeze)  # or Python would search the whole heap for garbage as it exits
    try:
        app(arguments, prog_name="kinevox")
    except KinevoxError as error:
        console.print(f"Error: {error}", style="red")
        sys.exit(1)
