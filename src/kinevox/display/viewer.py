"""Opens Rerun's viewer so that it neither sends anything nor listens beyond this machine."""

import os
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from kinevox.core.errors import KinevoxError

_LOOPBACK = "127.0.0.1"
_VIEWER = [
    *(sys.executable, "-P", "-m", "rerun_cli"),
    *("--bind", _LOOPBACK, "--port", "auto", "--hide-welcome-screen"),
]
_LIVE_MEMORY = "1GB"  # some minutes of four cameras; the viewer then forgets the oldest
_CLOSING_S = 3.0
_ELSEWHERE = "Save the scene with -o NAME.rrd to open it elsewhere, or export an .mp4 preview."


def require_screen(remedy: str = _ELSEWHERE) -> None:
    if sys.platform == "linux" and not (os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY")):
        raise KinevoxError(f"There is no screen to open the viewer on. {remedy}")


def show(scene: Path) -> None:
    """Open an .rrd file, and return when its window is closed."""
    with _offline_environment() as environment:
        if subprocess.call([*_VIEWER, str(scene)], env=environment):
            raise KinevoxError(f"Rerun's viewer stopped with the error above. {_ELSEWHERE}")


@contextmanager
def piped_viewer() -> Iterator[IO[bytes]]:
    """A viewer that shows the .rrd which is written to it. No port carries any of that."""
    with _offline_environment() as environment:
        command = [*_VIEWER, "--memory-limit", _LIVE_MEMORY, "-"]
        viewer = subprocess.Popen(command, stdin=subprocess.PIPE, env=environment)
        assert viewer.stdin
        try:
            yield viewer.stdin
        finally:
            # This is only a launcher, and an interrupt is what makes it close the window.
            viewer.send_signal(signal.SIGTERM if sys.platform == "win32" else signal.SIGINT)
            with suppress(subprocess.TimeoutExpired):
                viewer.wait(_CLOSING_S)
            viewer.kill()
            with suppress(OSError):
                viewer.stdin.close()


@contextmanager
def _offline_environment() -> Iterator[dict[str, str]]:
    kept = {
        name: value
        for name, value in os.environ.items()
        if not any(word in name.upper() for word in ("PROXY", "RERUN_ANALYTICS", "TELEMETRY"))
    }
    # The viewer can look for updates on the web, and has no option against that. So its proxy is
    # a port that is held here and never listens.
    with socket.socket() as dead_end:
        dead_end.bind((_LOOPBACK, 0))
        proxy = f"http://{_LOOPBACK}:{dead_end.getsockname()[1]}"
        proxies = dict.fromkeys(["ALL_PROXY", "HTTPS_PROXY", "HTTP_PROXY"], proxy)
        # `CI` turns analytics off for this process alone, and leaves the user's setting as it is.
        yield kept | proxies | {"CI": "1", "NO_PROXY": f"localhost,{_LOOPBACK}"}
