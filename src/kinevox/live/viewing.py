"""Shows a live run in Rerun's viewer."""

import logging
from contextlib import AbstractContextManager, ExitStack, suppress
from queue import Full, Queue
from threading import Thread

from kinevox.core.extras import needs_extra
from kinevox.display.viewer import open_viewer, require_screen
from kinevox.live.update import Update

_IMAGES_APART_S = 0.1  # each costs a few milliseconds, which the loop needs more
_CLOSING_S = 2.0

_log = logging.getLogger(__name__)


class Viewer(AbstractContextManager["Viewer"]):
    """A thread feeds it, and leaves out the updates that come while it is busy."""

    def __init__(self) -> None:
        needs_extra("view", "--view", "rerun")
        require_screen("Leave out --view.")
        self._stack = ExitStack()
        self._url = self._stack.enter_context(open_viewer())
        self._waiting: Queue[Update | None] = Queue(1)
        self._is_closing = False
        self._thread = Thread(target=self._feed, daemon=True)
        self._thread.start()

    def send(self, update: Update | None) -> None:
        with suppress(Full):
            self._waiting.put_nowait(update)

    def __exit__(self, *_: object) -> None:
        self._is_closing = True
        self.send(None)
        self._thread.join(_CLOSING_S)
        self._stack.close()
        self._thread.join(_CLOSING_S)  # if it was waiting for a viewer that hung

    def _feed(self) -> None:
        from kinevox.display.streamed import StreamedScene

        scene, last_shown = None, -_IMAGES_APART_S
        while not self._is_closing and (update := self._waiting.get()):
            scene = scene or StreamedScene(self._url, update.rig, update.fps)
            if with_images := update.frame.time - last_shown >= _IMAGES_APART_S:
                last_shown = update.frame.time
            if not scene.send(update.frame, update.poses, update.rig, images=with_images):
                if not self._is_closing:
                    _log.info("The viewer has closed. The run goes on.")
                return
