"""Publishes skeletons as JSON over WebSocket."""

import asyncio
import logging
import os
import socket
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from http import HTTPStatus
from threading import Thread

import numpy as np
import orjson
from websockets.asyncio.server import Server, ServerConnection, serve
from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response

from kinevox.core.errors import KinevoxError
from kinevox.core.hand import HAND_BONES, HAND_POINT_NAMES
from kinevox.core.skeleton import BONES, JOINT_NAMES, SEGMENT_NAMES
from kinevox.live.address import host_and_port
from kinevox.live.update import Update

MESSAGE_VERSION = 1
_WAITING_MESSAGES = 4  # for each client; beyond them, its oldest is dropped
_SEND_BUFFER_BYTES = 32_768  # the system's own would hold minutes of stale skeletons
_LARGEST_REQUEST_BYTES = 4096  # clients have nothing to say
_CLOSING_S = 1.0
_MOST_NAMED_ORIGINS = 8

_log = logging.getLogger(__name__)
# The library reports every client that breaks off, with a traceback.
_quiet = logging.Logger("websockets", logging.CRITICAL)


class WebSocketServer(AbstractContextManager["WebSocketServer"]):
    """It serves from a thread of its own, so that `send` never waits for a client.

    `address` is a port on this machine, or `HOST:PORT`. Browsers let any page connect to any
    address, so pages are refused unless they are from one of the `origins`.
    """

    def __init__(self, address: str | int = 8765, origins: Sequence[str] = ()) -> None:
        host, port = host_and_port(address, "--websocket")
        try:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            listener = socket.create_server((host, port), family=family)
        except OSError as error:
            raise KinevoxError(
                f"Cannot listen on {host}:{port}: {os.strerror(error.errno or 0)}. Choose another "
                "port with --websocket, or turn that off with --websocket off."
            ) from error
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SEND_BUFFER_BYTES)
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        port = listener.getsockname()[1]
        self.url = f"ws://{f'[{host}]' if ':' in host else host}:{port}"
        # Some programs name the server itself as their origin. No page can come from there.
        own = [f"http{self.url.removeprefix('ws')}", f"http://localhost:{port}"]
        self._origins = {origin.strip().lower().rstrip("/") for origin in (*origins, *own)}
        self._refused: set[str] = set()
        self._hello: bytes | None = None
        self._clients: dict[ServerConnection, asyncio.Queue[bytes]] = {}
        self._loop = asyncio.new_event_loop()
        self._thread = Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._server = asyncio.run_coroutine_threadsafe(self._start(listener), self._loop).result()

    def send(self, update: Update) -> None:
        self._hello = self._hello or _hello(update)
        self._loop.call_soon_threadsafe(self._offer, _frame(update))

    def __exit__(self, *_: object) -> None:
        asyncio.run_coroutine_threadsafe(self._stop(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _start(self, listener: socket.socket) -> Server:
        return await serve(
            self._serve,
            sock=listener,
            process_request=self._admit,
            compression=None,
            max_size=_LARGEST_REQUEST_BYTES,
            write_limit=0,
            close_timeout=_CLOSING_S,
            server_header=None,
            logger=_quiet,
        )

    async def _stop(self) -> None:
        with suppress(TimeoutError):
            sent = asyncio.gather(*(waiting.join() for waiting in self._clients.values()))
            await asyncio.wait_for(sent, _CLOSING_S)
        self._server.close()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._server.wait_closed(), _CLOSING_S)
        # What is left belongs to clients that do not read, or never finished their handshake.
        for connection in self._clients:
            connection.transport.abort()
        left = asyncio.all_tasks() - {asyncio.current_task()}
        for task in left:
            task.cancel()
        await asyncio.gather(*left, return_exceptions=True)

    def _admit(self, connection: ServerConnection, request: Request) -> Response | None:
        strangers = {origin.lower() for origin in request.headers.get_all("Origin")} - self._origins
        if not strangers:
            return None
        if not strangers <= self._refused and len(self._refused) < _MOST_NAMED_ORIGINS:
            self._refused |= strangers
            _log.info(
                "A web page from %a was refused. If it is yours, name that with --allow-origin.",
                min(strangers)[:100],
            )
        return connection.respond(HTTPStatus.FORBIDDEN, "This origin is not allowed.\n")

    def _offer(self, message: bytes) -> None:
        for waiting in self._clients.values():
            if waiting.full():
                waiting.get_nowait()
                waiting.task_done()
            waiting.put_nowait(message)

    async def _serve(self, connection: ServerConnection) -> None:
        waiting: asyncio.Queue[bytes] = asyncio.Queue(_WAITING_MESSAGES)
        self._clients[connection] = waiting
        writer = asyncio.create_task(self._write(connection, waiting))
        try:
            with suppress(ConnectionClosed):
                async for _ in connection:  # unread messages would hold up the answers to pings
                    pass
        finally:
            writer.cancel()
            del self._clients[connection]

    async def _write(self, connection: ServerConnection, waiting: asyncio.Queue[bytes]) -> None:
        with suppress(ConnectionClosed):
            message = await waiting.get()
            await connection.send(self._hello or b"", text=True)
            while True:
                await connection.send(message, text=True)
                waiting.task_done()
                message = await waiting.get()


def _hello(update: Update) -> bytes:
    about = {
        "type": "hello",
        "version": MESSAGE_VERSION,
        "unit": "m",
        "fps": update.fps,
        "joint_names": JOINT_NAMES,
        "bones": BONES,
        "segment_names": SEGMENT_NAMES,
        "cameras": update.rig.names,
        "to_upright": update.rig.to_upright,
    }
    if update.has_hands:
        about |= {"hand_point_names": HAND_POINT_NAMES, "hand_bones": HAND_BONES}
    return _dumps(about)


def _frame(update: Update) -> bytes:
    about = {
        "type": "frame",
        "frame": update.frame.number,
        "time": update.frame.time,
        "arrived": update.arrived,
        "absent": update.absent,
        "people": [
            {key: own for key, own in vars(pose).items() if own is not None}
            for pose in update.poses
        ],
    }
    return _dumps(about)


def _dumps(value: object) -> bytes:
    """orjson writes NaN as null."""
    return orjson.dumps(value, np.ndarray.tolist, orjson.OPT_SERIALIZE_NUMPY)
