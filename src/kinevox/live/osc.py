"""Sends skeletons as Open Sound Control over UDP."""

import logging
import socket
from collections.abc import Iterator
from contextlib import AbstractContextManager

import numpy as np
from pythonosc.osc_bundle import OscBundle
from pythonosc.osc_bundle_builder import IMMEDIATELY, OscBundleBuilder
from pythonosc.osc_message import OscMessage
from pythonosc.osc_message_builder import build_msg
from pythonosc.udp_client import UDPClient

from kinevox.core.errors import KinevoxError
from kinevox.core.skeleton import JOINT_NAMES
from kinevox.live.address import host_and_port
from kinevox.live.update import Update

_log = logging.getLogger(__name__)


class OscSender(AbstractContextManager["OscSender"]):
    """`address` is the receiver's: a port on this machine, or `HOST:PORT`."""

    def __init__(self, address: str | int) -> None:
        host, port = host_and_port(address, "--osc")
        self._label, self._has_failed = f"{host}:{port}", False
        try:
            # Looked up once here, or the loop would wait for that at every packet.
            [(*_, found), *_] = sorted(socket.getaddrinfo(host, port, type=socket.SOCK_DGRAM))
            self._client = UDPClient(str(found[0]), port)
        except (OSError, UnicodeError) as error:
            raise KinevoxError(
                f"--osc {address} names no known host. Give the receiver's IP address."
            ) from error

    def send(self, update: Update) -> None:
        """A packet that cannot go at once is dropped."""
        try:
            for packet in _packets(update):
                self._client.send(packet)
        except OSError as error:
            if not self._has_failed:
                _log.info("OSC does not reach %s: %s.", self._label, error.strerror)
            self._has_failed = True

    def __exit__(self, *_: object) -> None:
        self._client.close()


def _packets(update: Update) -> Iterator[OscMessage | OscBundle]:
    """A bundle for each person, as that fits the 1,472 bytes that Ethernet carries in one piece."""
    for pose in update.poses:
        bundle = OscBundleBuilder(IMMEDIATELY)
        rows = np.column_stack([pose.joints, pose.confidence])
        for name, row in zip(JOINT_NAMES, rows, strict=True):
            if np.isfinite(row).all():
                bundle.add_content(build_msg(f"/kinevox/{pose.track}/{name}", row.tolist()))
        yield bundle.build()
    tracks = [int(pose.track) for pose in update.poses]
    yield build_msg("/kinevox/frame", [update.frame.number, float(update.frame.time), *tracks])
