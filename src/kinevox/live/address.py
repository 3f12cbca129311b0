"""Where skeletons are published."""

import re

from kinevox.core.errors import KinevoxError

LOOPBACK = "127.0.0.1"
_ADDRESS = re.compile(r"(?:(?:\[([^\]]+)\]|([\w.-]*)):)?([0-9]{1,5})")


def host_and_port(address: str | int, option: str) -> tuple[str, int]:
    """From `PORT`, which is on this machine alone, or `HOST:PORT`."""
    found = _ADDRESS.fullmatch(str(address).strip())
    if not found or int(found[3]) > 65_535:
        raise KinevoxError(
            f"{option} {address} is not an address. Write it as 9000 or 192.168.1.20:9000."
        )
    host = found[1] or found[2]
    # `localhost` may resolve to IPv6 alone, where few of the usual receivers listen.
    return LOOPBACK if host in (None, "", "localhost") else host, int(found[3])
