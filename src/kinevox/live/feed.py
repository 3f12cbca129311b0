"""One live camera: a thread that receives it and connects again, and one that decodes it."""

import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from threading import Condition, Event, Thread

import av
from av.container import InputContainer

from kinevox.core.image import Presentation
from kinevox.formats.video.conversion import Decoded, pixel_aspect, presentation_of
from kinevox.live.backlog import Backlog
from kinevox.live.connecting import Mode, connect
from kinevox.live.sources import CameraSource
from kinevox.live.timing import CameraClock, FrameBuffer, TimedImage

_KEPT_IMAGES = 8  # so far may one camera's decoder lag another's; 3 MB each in full HD
_RETRY_S = 1.0
_POLL_S = 0.002  # for macOS's driver, which does not wait for an image
# A stated rate outside these is FFmpeg's stand-in, and the rate is counted from the arrivals.
_RATES = (1, 250)
_COUNTED_S, _COUNTED_PACKETS = 1.0, 256


@dataclass(eq=False)
class _Connection:
    decoder: av.VideoCodecContext
    clock: CameraClock
    stamped: bool  # FFmpeg makes up times for a bare stream of images
    pixel_aspect: float
    presentation: Presentation | None = None  # known from its first image on


class Feed:
    """The two are apart so that a slow decoder cannot hide a growing delay in the socket."""

    def __init__(self, source: CameraSource, mode: Mode, changed: Condition) -> None:
        """`changed` is notified of every image and failure."""
        self.source = source
        self.buffer: FrameBuffer[Decoded] = FrameBuffer()
        self.fps: float | None = None
        self.failure: str | None = None  # why the last connection ended, until the next image
        self._mode, self._changed, self._closed = mode, changed, Event()
        self._backlog: Backlog[tuple[av.Packet, _Connection]] = Backlog()
        # Daemons, as nothing can interrupt a driver that hangs.
        self._threads = [Thread(target=job, daemon=True) for job in (self._receive, self._decode)]
        for thread in self._threads:
            thread.start()

    def close(self) -> None:
        self._closed.set()
        self._backlog.close()

    def join(self, deadline: float) -> None:
        for thread in self._threads:
            thread.join(max(deadline - time.monotonic(), 0))

    def _receive(self) -> None:
        while not self._closed.is_set():
            try:
                with connect(self.source, self._mode) as container:
                    failure = self._read(container)
            except av.ExitError:
                failure = "it does not answer"
            except (av.FFmpegError, OSError, ValueError) as error:
                failure = getattr(error, "strerror", None) or "it is not a valid address"
            with self._changed:
                self.failure = failure
                self._changed.notify_all()
            self._closed.wait(_RETRY_S)

    def _read(self, container: InputContainer) -> str:
        """Until the connection ends, and then why it did."""
        if not container.streams.video or not container.streams.video[0].codec_context:
            return "it sends no video"
        stream = container.streams.video[0]
        stamped = av.format.Flags.no_timestamps not in av.format.Flags(container.format.flags)
        connection = _Connection(stream.codec_context, CameraClock(), stamped, pixel_aspect(stream))
        if stamped and _RATES[0] <= (stream.guessed_rate or 0) <= _RATES[1]:
            self.fps = float(stream.guessed_rate or 0)
        arrivals: deque[float] = deque(maxlen=_COUNTED_PACKETS)
        for packet in self._packets(container, stream):
            arrivals.append(now := time.monotonic())
            with self._changed:
                if self._backlog.put((packet, connection), now, key=packet.is_keyframe):
                    self.buffer = replace(self.buffer, last_packet=now)
            self.fps = self.fps or _counted_rate(arrivals)
        return "the stream has ended"

    def _packets(self, container: InputContainer, stream: av.VideoStream) -> Iterator[av.Packet]:
        while not self._closed.is_set():
            try:
                for packet in container.demux(stream):
                    if self._closed.is_set():
                        break
                    if packet.size:
                        yield packet
                return
            except av.BlockingIOError:
                time.sleep(_POLL_S)

    def _decode(self) -> None:
        while waiting := self._backlog.take():
            arrived, (packet, connection) = waiting
            with suppress(av.FFmpegError):  # a damaged packet costs only its own image
                for image in connection.decoder.decode(packet):
                    stamp = image.time if connection.stamped else None
                    if connection.presentation is None:
                        connection.presentation = presentation_of(image, connection.pixel_aspect)
                    decoded = Decoded(image, connection.presentation)
                    self._keep(TimedImage(connection.clock.time(stamp, arrived), arrived, decoded))

    def _keep(self, timed: TimedImage[Decoded]) -> None:
        with self._changed:
            self.buffer = replace(self.buffer, images=(*self.buffer.images, timed)[-_KEPT_IMAGES:])
            self.failure = None
            self._changed.notify_all()


def _counted_rate(arrivals: deque[float]) -> float | None:
    """The first are left out, as they come all at once after FFmpeg has probed them."""
    counted = [arrived for arrived in arrivals if arrived > arrivals[0] + _COUNTED_S / 4]
    if not counted or counted[-1] - counted[0] < _COUNTED_S:
        return _RATES[1] if len(arrivals) == _COUNTED_PACKETS else None
    return max(round((len(counted) - 1) / (counted[-1] - counted[0])), _RATES[0])
