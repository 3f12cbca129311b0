"""Runs Python cut off from the network, and tells what it and its children tried to reach.

An audit hook records and blocks Python's own sockets, on any system. Native code passes that by.
So where Linux allows, the process also gets a network of its own that leads nowhere, and strace
records its calls.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

HOOKS = Path(__file__).with_name("hooks")
LOOPBACK = {"127.0.0.1", "::1", "::ffff:127.0.0.1", "localhost"}

_CELL = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "-"]
_TRACE = ["strace", "-f", "-qq", "--seccomp-bpf", "-e", "signal=none", "-s", "0", "-e"]
_CALLS = "trace=connect,sendto,sendmsg,sendmmsg,bind"
_ADDRESS = re.compile(
    r'^\d+ +(\w+)\(.*?sin6?_port=htons\((\d+)\).*?inet_(?:addr\(|pton\(AF_INET6, )"(.*?)"', re.M
)
# Libraries keep quiet under some of these, which a user's machine does not have.
_HUSH = re.compile(r"^CI$|^GITHUB_|TELEMETRY|DO_NOT_TRACK|OFFLINE|PROXY|^PIP_|^RAY_|^HF_HUB", re.I)


@dataclass(frozen=True)
class Sealed:
    status: int
    said: str
    reached: set[tuple[str, int | None]]  # hosts and ports, with no port for a look-up
    listened: set[str]  # the addresses of servers, known only where native code is watched

    @property
    def outside(self):
        return {host for host, _ in self.reached} - LOOPBACK


@cache
def watches_native_code():
    tools = all(map(shutil.which, ["unshare", "ip", "strace"]))
    trial = [*_CELL, *_TRACE, _CALLS, "true"]
    return tools and subprocess.run(trial, capture_output=True).returncode == 0


def sealed(folder, *arguments, loopback=False, native=True, **variables):
    """Python with these arguments, in `folder`. `loopback` lets it talk to its own servers."""
    log, trace = folder / ".seal.log", folder / ".seal.trace"
    for path in (log, trace):
        path.write_bytes(b"")
    environment = {name: value for name, value in os.environ.items() if not _HUSH.search(name)}
    environment |= {
        "PYTHONPATH": os.pathsep.join([str(HOOKS), *sys.path]),
        "SEAL_LOG": str(log),
        "SEAL_LOOPBACK": "1" if loopback else "",
        **{name: str(value) for name, value in variables.items()},
    }
    cell = [*_CELL, *_TRACE, _CALLS, "-o", trace] if native and watches_native_code() else []
    run = subprocess.run(
        [*cell, sys.executable, *map(str, arguments)],
        cwd=folder,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        timeout=1200,
    )
    calls = _ADDRESS.findall(trace.read_text("utf-8", "replace"))
    reached = {tuple(json.loads(line)) for line in log.read_text("utf-8").splitlines()}
    reached |= {(host, int(port)) for call, port, host in calls if call != "bind"}
    listened = {host for call, _, host in calls if call == "bind"}
    return Sealed(run.returncode, run.stdout.decode(errors="replace"), reached, listened)
