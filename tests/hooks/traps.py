"""Makes a worker fail on the take whose name asks for it, and notes each time in TRAP_LOG.

The folder TRAP_VISITS gets a file for each take that is begun, named for the worker's parent too.
"""

import os
import signal
import sys
from pathlib import Path

_KILL = getattr(signal, "SIGKILL", signal.SIGTERM)
_LOG = Path(os.environ["TRAP_LOG"])


class SurpriseError(Exception):
    pass


def _spring(event, arguments):
    if event == "open" and str(arguments[0]).endswith("cam1.json"):
        _on_reading(Path(arguments[0]).parent.name)
    # By then its frames are done, and its result is not yet in place.
    ending = event == "os.rename" and Path(arguments[1]).match("killed-once/*.npz")
    if ending and not (_LOG.exists() and "killed-once" in _LOG.read_text("utf-8")):
        _die("killed-once")


def _on_reading(take):
    if "TRAP_VISITS" in os.environ:
        Path(os.environ["TRAP_VISITS"], f"{os.getppid()}-{take}").touch()
    if take == "surprise":
        raise SurpriseError("[red]nobody foresaw this")
    if take == "crash":
        _die(take)


def _die(name):
    with _LOG.open("a", encoding="utf-8") as log:
        log.write(f"{name}\n")
    os.kill(os.getpid(), _KILL)


sys.addaudithook(_spring)
