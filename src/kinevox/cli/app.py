"""The `kinevox` command. Commands import their work as they run, so that help is instant."""

import sys
from importlib import import_module
from importlib.util import find_spec

from typer import Typer

from kinevox.cli.console import console, show_library_messages
from kinevox.cli.evaluate import evaluate
from kinevox.core.errors import KinevoxError

app = Typer(
    help="Markerless motion capture: footage from calibrated cameras in, 3D skeletons out.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for name in ("run", "demo", "check", "calibrate", "view", "export", "train"):
    if find_spec(module := f"kinevox.cli.{name}"):
        app.command()(getattr(import_module(module), name))
app.add_typer(evaluate, name="evaluate")


def main(arguments: list[str] | None = None) -> None:
    show_library_messages()
    try:
        app(arguments, prog_name="kinevox")
    except KinevoxError as error:
        console.print(f"Error: {error}", style="red")
        sys.exit(1)
