"""Opens Rerun's viewer so that it neither sends anything nor listens beyond this machine."""

import os
import socket
import subprocess
import sys
from pathlib import Path

from kinevox.core.errors import KinevoxError

_LOOPBACK = "127.0.0.1"
_ELSEWHERE = "Save the scene with -o NAME.rrd to open it elsewhere, or export an .mp4 preview."


def require_screen() -> None:
    if sys.platform == "linux" and not (os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY")):
        raise KinevoxError(f"There is no screen to open the viewer on. {_ELSEWHERE}")


def show(scene: Path) -> None:
    """Open an .rrd file, and return when its window is closed."""
    options = ["--bind", _LOOPBACK, "--port", "auto", "--hide-welcome-screen"]
    # The viewer can look for updates on the web, and has no option against that. So its proxy is
    # a port that is held here and never listens.
    with socket.socket() as dead_end:
        dead_end.bind((_LOOPBACK, 0))
        status = subprocess.call(
            [sys.executable, "-P", "-m", "rerun_cli", *options, str(scene)],
            env=_offline_environment(dead_end.getsockname()[1]),
        )
    if status:
        raise KinevoxError(f"Rerun's viewer stopped with the error above. {_ELSEWHERE}")


def _offline_environment(proxy_port: int) -> dict[str, str]:
    kept = {
        name: value
        for name, value in os.environ.items()
        if not any(word in name.upper() for word in ("PROXY", "RERUN_ANALYTICS", "TELEMETRY"))
    }
    proxy = f"http://{_LOOPBACK}:{proxy_port}"
    proxies = dict.fromkeys(["ALL_PROXY", "HTTPS_PROXY", "HTTP_PROXY"], proxy)
    # `CI` turns analytics off for this process alone, and leaves the user's own setting as it is.
    return kept | proxies | {"CI": "1", "NO_PROXY": f"localhost,{_LOOPBACK}"}
