"""Opens Rerun's viewer so that it neither sends anything nor listens beyond this machine."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from kinevox.core.errors import KinevoxError

_LOOPBACK = "127.0.0.1"
_VIEWER = [sys.executable, "-P", "-m", "rerun_cli", "--bind", _LOOPBACK, "--hide-welcome-screen"]
_LIVE_MEMORY = "1GB"  # some minutes of four cameras; the viewer then forgets the oldest
_POLL_S = 0.1
_ELSEWHERE = "Save the scene with -o NAME.rrd to open it elsewhere, or export an .mp4 preview."


def require_screen(remedy: str = _ELSEWHERE) -> None:
    if sys.platform == "linux" and not (os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY")):
        raise KinevoxError(f"There is no screen to open the viewer on. {remedy}")


def show(scene: Path) -> None:
    """Open an .rrd file, and return when its window is closed."""
    with _offline_environment() as environment:
        if subprocess.call([*_VIEWER, "--port", "auto", str(scene)], env=environment):
            raise KinevoxError(f"Rerun's viewer stopped with the error above. {_ELSEWHERE}")


@contextmanager
def open_viewer() -> Iterator[str]:
    """An empty viewer for as long as the block lasts, and the address to which to send it data."""
    import psutil  # of the `view` extra

    with socket.socket() as free:
        free.bind((_LOOPBACK, 0))
        port = free.getsockname()[1]
    options = ["--port", str(port), "--memory-limit", _LIVE_MEMORY, "--server-memory-limit", "0B"]
    with _offline_environment() as environment:
        # In a session of its own, or Ctrl-C would close it while data is still on its way.
        viewer = subprocess.Popen(
            [*_VIEWER, *options], env={"RUST_LOG": "error"} | environment, start_new_session=True
        )
        try:
            while not _is_listening(port):
                if viewer.poll() is not None:
                    raise KinevoxError(
                        "Rerun's viewer stopped with the error above. Leave out --view."
                    )
                time.sleep(_POLL_S)
            yield f"rerun+http://{_LOOPBACK}:{port}/relay"
        finally:
            # This is only a launcher: the window is its child, and would outlive it.
            with suppress(psutil.NoSuchProcess):
                for window in psutil.Process(viewer.pid).children(recursive=True):
                    window.kill()
            viewer.kill()
            viewer.wait()


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((_LOOPBACK, port)) == 0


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
