"""Records each use of the network in SEAL_LOG, and stops it before it leaves the process.

With SEAL_LOOPBACK, this machine's own address is recorded but let through.
"""

import json
import os
import sys

LOOPBACK = ("127.0.0.1", "::1", "::ffff:127.0.0.1", "localhost")
_SENDING = {"socket.connect", "socket.sendto", "socket.sendmsg"}
_LOOKING_UP = {f"socket.get{what}" for what in ("addrinfo", "hostbyname", "hostbyaddr", "nameinfo")}


def _watch(event, arguments):
    if event in _SENDING and isinstance(arguments[1], tuple):  # else connected, or a local pipe
        host, port = arguments[1][:2]
    elif event in _LOOKING_UP and arguments[0]:
        host, port = arguments[0][0] if isinstance(arguments[0], tuple) else arguments[0], None
    else:
        return
    host = os.fsdecode(host)
    with open(os.environ["SEAL_LOG"], "a", encoding="utf-8") as log:  # noqa: PTH123
        log.write(json.dumps([host, port]) + "\n")
    if not (host in LOOPBACK and os.environ.get("SEAL_LOOPBACK")):
        raise ConnectionRefusedError(f"sealed off from {host}")


sys.addaudithook(_watch)
