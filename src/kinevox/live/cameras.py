"""Webcams and network streams, read side by side."""

import math
import time
from collections.abc import Callable, Generator, Mapping
from statistics import multimode
from threading import Condition

from kinevox.core.errors import KinevoxError
from kinevox.core.frame import Frame
from kinevox.formats.calibrations import CalibrationFile
from kinevox.formats.clock import ASSUMED_FPS
from kinevox.formats.video.conversion import Decoded
from kinevox.live.connecting import Mode
from kinevox.live.feed import Feed
from kinevox.live.frame_source import Arrival, fitted_rig, stream_images
from kinevox.live.sources import CameraSource
from kinevox.live.timing import FrameBuffer, FrameSynchroniser, Pace

_FIRST_IMAGE_S = 25.0  # to connect, and then for a key frame: some encoders send one in 10 s
_OUTAGE_S = 2.0  # a shorter one is not worth a message
_BLANK_S = 0.5  # with no camera working, listeners still hear this often that nobody is seen
_CLOSING_S = 1.0
_UNCALIBRATED_SIZE = (1280, 720)
_REMEDIES = {
    "webcam": "Check its number, that no other program is using it, and that this one may.",
    "stream": "Check that it is sending, and its address. In a password, write @ as %40.",
}


class Cameras:
    """Each must deliver at the start. Afterwards, any may fail and return."""

    def __init__(
        self,
        sources: Mapping[str, CameraSource],
        calibration: CalibrationFile | None,
        fps: float | None,
        say: Callable[[str, bool], None],
    ) -> None:
        self._say, self._changed = say, Condition()
        self._feeds: dict[str, Feed] = {}
        self._out: set[str] = set()
        for name, source in sources.items():
            size = calibration.entries[name].camera.size if calibration else _UNCALIBRATED_SIZE
            self._feeds[name] = Feed(source, Mode(size, fps or ASSUMED_FPS), self._changed)
        try:
            self._await_images()
            images = {
                name: stream_images(feed.source.label, feed.buffer.images[-1].image)
                for name, feed in self._feeds.items()
            }
            self.rig = fitted_rig(calibration, images)
        except BaseException:
            self.close()
            raise
        rates = [feed.fps for feed in self._feeds.values() if feed.fps]
        self.fps = min(fps or math.inf, *multimode(rates))

    def frames(self, *, paced: bool) -> Generator[Arrival, None, None]:
        synchroniser, pace = FrameSynchroniser(self.fps), Pace(self.fps)
        while True:
            with self._changed:
                paired = self._changed.wait_for(
                    lambda: synchroniser.next(self._buffers(), pace.slack_s), _BLANK_S
                )
            now = time.monotonic()
            number, nearest = paired or (synchroniser.blank(now - _BLANK_S), [None] * len(self.rig))
            self._report(now, number / self.fps)
            images = tuple(timed.image.image() if timed else None for timed in nearest)
            arrived = min((timed.arrived for timed in nearest if timed), default=now)
            yield Arrival(Frame(number, number / self.fps, images), arrived)
            pace.add(time.monotonic() - now)

    def close(self) -> None:
        deadline = time.monotonic() + _CLOSING_S
        for feed in self._feeds.values():
            feed.close()
        for feed in self._feeds.values():
            feed.join(deadline)

    def _await_images(self) -> None:
        def silent() -> list[tuple[str, Feed]]:
            return [(n, f) for n, f in self._feeds.items() if not (f.buffer.images and f.fps)]

        with self._changed:
            self._changed.wait_for(
                lambda: not silent() or any(feed.failure for _, feed in silent()), _FIRST_IMAGE_S
            )
            for name, feed in sorted(silent(), key=lambda item: not item[1].failure):
                raise KinevoxError(
                    f"Camera {name} cannot be read from {feed.source.label}: "
                    f"{feed.failure or 'no image came'}. {_REMEDIES[feed.source.kind]}"
                )

    def _buffers(self) -> list[FrameBuffer[Decoded]]:
        """A camera that has come back at another size has nothing to give."""
        return [
            feed.buffer
            if all(timed.image.size == camera.size for timed in feed.buffer.images)
            else FrameBuffer()
            for feed, camera in zip(self._feeds.values(), self.rig.cameras, strict=True)
        ]

    def _report(self, now: float, elapsed: float) -> None:
        for (name, feed), camera in zip(self._feeds.items(), self.rig.cameras, strict=True):
            newest, cause = feed.buffer.images[-1], None
            if newest.image.size != camera.size:
                cause = "it has changed from {}x{} to {}x{}".format(
                    *camera.size, *newest.image.size
                )
            elif now - newest.arrived > _OUTAGE_S:
                cause = feed.failure or "it has stalled"
            if cause and name not in self._out:
                self._out.add(name)
                self._say(
                    f"Camera {name} is out at {elapsed:.0f} s: {cause}. The run goes on.", True
                )
            elif not cause and name in self._out:
                self._out.remove(name)
                self._say(f"Camera {name} is back at {elapsed:.0f} s.", False)
