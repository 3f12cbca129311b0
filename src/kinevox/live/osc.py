"""Sends skeletons as Open Sound Control over UDP."""

import logging
import socket
from abc import abstractmethod
from collections.abc import Iterable, Iterator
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

# What Ethernet carries in one piece, and what a bundle takes for itself and for each message.
_PACKET_BYTES, _HEADER_BYTES, _LENGTH_BYTES = 1472, 16, 4

_log = logging.getLogger(__name__)


class UdpSender(AbstractContextManager["UdpSender"]):
    """Sends a subclass's packets to the `address` that the `option` was given."""

    def __init__(self, address: str | int, option: str) -> None:
        host, port = host_and_port(address, option)
        self._label, self._has_failed = f"{host}:{port}", False
        try:
            # Looked up once here, or the loop would wait for that at every packet.
            [(*_, found), *_] = sorted(socket.getaddrinfo(host, port, type=socket.SOCK_DGRAM))
            self._client = UDPClient(str(found[0]), port)
        except (OSError, UnicodeError) as error:
            raise KinevoxError(
                f"{option} {address} names no known host. Give the receiver's IP address."
            ) from error

    def send(self, update: Update) -> None:
        """A packet that cannot go at once is dropped."""
        try:
            for packet in self._packets(update):
                self._client.send(packet)
        except OSError as error:
            if not self._has_failed:
                _log.info("OSC does not reach %s: %s.", self._label, error.strerror)
            self._has_failed = True

    def __exit__(self, *_: object) -> None:
        self._client.close()

    @abstractmethod
    def _packets(self, update: Update) -> Iterator[OscMessage | OscBundle]: ...


class OscSender(UdpSender):
    """`address` is the receiver's: a port on this machine, or `HOST:PORT`."""

    def __init__(self, address: str | int) -> None:
        super().__init__(address, "--osc")

    def _packets(self, update: Update) -> Iterator[OscMessage | OscBundle]:
        """A person's joints fit in one bundle."""
        for pose in update.poses:
            rows = np.column_stack([pose.joints, pose.confidence])
            yield from bundles(
                build_msg(f"/kinevox/{pose.track}/{name}", row.tolist())
                for name, row in zip(JOINT_NAMES, rows, strict=True)
                if np.isfinite(row).all()
            )
        tracks = [int(pose.track) for pose in update.poses]
        yield build_msg("/kinevox/frame", [update.frame.number, float(update.frame.time), *tracks])


def bundles(messages: Iterable[OscMessage]) -> Iterator[OscBundle]:
    """As few as hold the messages, in order, with each in one unfragmented packet."""
    bundle, size = OscBundleBuilder(IMMEDIATELY), _HEADER_BYTES
    for message in messages:
        if size + _LENGTH_BYTES + message.size > _PACKET_BYTES:
            yield bundle.build()
            bundle, size = OscBundleBuilder(IMMEDIATELY), _HEADER_BYTES
        bundle.add_content(message)
        size += _LENGTH_BYTES + message.size
    yield bundle.build()
