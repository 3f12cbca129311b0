"""Serves one folder, on the loopback interface alone."""

import secrets
import socket
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import uvicorn

from kinevox.api import Outcome
from kinevox.app import uploads
from kinevox.app.downloads import Downloads
from kinevox.app.folder import Folder
from kinevox.app.guard import Guard
from kinevox.app.review import Reviews
from kinevox.app.routes import Routes
from kinevox.app.runs import Runs
from kinevox.core.errors import KinevoxError
from kinevox.storage.locks import Busy, locked

_LOOPBACK = "127.0.0.1"
_LAST_REQUESTS_S = 2  # that are waited for at the end


class AppServer(uvicorn.Server):
    """It listens from the start, and answers during `answer`, until Ctrl-C or `should_exit`."""

    def __init__(self, routes: Routes, downloads: Downloads, listener: socket.socket) -> None:
        host, token = "{}:{}".format(*listener.getsockname()), secrets.token_urlsafe(24)
        self.address, self._listener = f"http://{host}/{token}/", listener
        self._downloads = downloads
        config = uvicorn.Config(
            Guard(routes.application(token), host, token),
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=_LAST_REQUESTS_S,
        )
        super().__init__(config)

    def answer(self) -> None:
        self.run([self._listener])

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._downloads.cancel()  # or the end would wait for a long preview
        await super().shutdown(sockets)


@contextmanager
def open_app(root: Path, summary: Callable[[Outcome], str]) -> Iterator[AppServer]:
    """On a free port, with a new token. `summary` words how a run ended."""
    if not root.is_dir():
        raise KinevoxError(f"{root} is not a folder. Give one that holds takes, or an empty one.")
    folder = Folder(root.resolve())
    with ExitStack() as stack:
        folder.own("lock")  # which refuses a link in the place of the records
        try:
            stack.enter_context(locked(folder.lock))
        except Busy:
            raise Busy(f"Another app is open on {root}. Use its address, or close it.") from None
        uploads.remove_unfinished(folder)
        stack.callback(uploads.remove_unfinished, folder)
        runs = stack.enter_context(closing(Runs(folder, summary)))
        reviews = stack.enter_context(closing(Reviews(folder)))
        downloads = stack.enter_context(closing(Downloads(folder)))
        listener = stack.enter_context(socket.create_server((_LOOPBACK, 0)))
        yield AppServer(Routes(folder, runs, reviews, downloads), downloads, listener)
