"""The optional parts of an install."""

import os
import shlex
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from kinevox.core.errors import KinevoxError

_CHECKOUT = Path(__file__).resolve().parents[3]  # if this file lies in one


def needs_extra(extra: str, job: str, *modules: str) -> None:
    """Refuse a job whose modules are missing, with the command that installs them."""
    if missing := [name for name in modules if not find_spec(name)]:
        raise KinevoxError(
            f"{job} needs {', '.join(missing)}, from the {extra} extra. "
            f"Install it with: {_install_command(extra)}"
        )


def _install_command(extra: str) -> str:
    """It names this very Python, whose pip finds kinevox in place and asks no index for it."""
    in_checkout = (_CHECKOUT / "src" / "kinevox").is_dir()
    wanted = ["-e", f"{_CHECKOUT}[{extra}]"] if in_checkout else [f"kinevox[{extra}]"]
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    return join([sys.executable, "-m", "pip", "install", *wanted])
