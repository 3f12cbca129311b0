"""Puts each camera's images on this machine's clock, and pairs them by it."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median
from typing import Generic, TypeVar

Item = TypeVar("Item")

# A camera's clock is set by its promptest image of this many seconds, and so follows any drift.
_CLOCK_WINDOW_S = 1.0
# A camera that has been silent for so many seconds, and so many frames, is not waited for.
_PATIENCE_S, _PATIENCE_FRAMES = 0.08, 1.25
# How far from a frame's moment an image may lie. Above a half, so that jitter leaves no holes;
# below one, so that a lost image is not replaced by its neighbour.
_REACH_FRAMES = 0.75
# In dim light a webcam runs slower than it says. Its own frames count, up to this length.
_SLOWEST_STEP_S = 0.15
# A loop that is fast enough on average may fall this far behind, as at a key frame or a search.
_CATCH_UP_S = 0.12
_PACE_FRAMES = 30  # that the average is of


class CameraClock:
    """A network delays images unevenly, but their stamps tell how far apart they were filmed."""

    def __init__(self) -> None:
        self._recent: deque[tuple[float, float]] = deque()  # arrivals and stamps

    def time(self, stamp: float | None, arrived: float) -> float:
        """When the image would have arrived, had nothing held it up."""
        if stamp is None:
            return arrived
        recent = self._recent
        while recent and (arrived - recent[0][0] > _CLOCK_WINDOW_S or stamp <= recent[-1][1]):
            recent.popleft()
        recent.append((arrived, stamp))
        return stamp + min(then - stamped for then, stamped in recent)


@dataclass(frozen=True, eq=False)
class TimedImage(Generic[Item]):
    """One camera's image. Its times are in seconds on the monotonic clock."""

    time: float
    arrived: float
    image: Item


@dataclass(frozen=True, eq=False)
class FrameBuffer(Generic[Item]):
    """What a camera has delivered recently."""

    images: tuple[TimedImage[Item], ...] = ()  # the newest last
    last_packet: float = -math.inf  # its time of arrival. It may not be decoded yet


class Pace:
    """Whether the loop keeps up. If so it can work off a delay, and need drop no frame for it."""

    def __init__(self, fps: float) -> None:
        self._fps = fps
        self._steps_s: deque[float] = deque(maxlen=_PACE_FRAMES)

    def add(self, step_s: float) -> None:
        """How long the loop took for a frame."""
        self._steps_s.append(step_s)

    @property
    def slack_s(self) -> float:
        """How much older than the newest frame the next may be."""
        return _CATCH_UP_S if sum(self._steps_s) < len(self._steps_s) / self._fps else 0.0


class FrameSynchroniser:
    """Takes a moment that all working cameras have reached. Earlier ones are dropped."""

    def __init__(self, fps: float) -> None:
        self._fps = fps
        self._patience = max(_PATIENCE_S, _PATIENCE_FRAMES / fps)
        self._start: float | None = None
        self._number, self._moment = -1, -1.0  # of the last frame, both counted in frames

    def next(
        self, buffers: Sequence[FrameBuffer[Item]], slack_s: float = 0.0
    ) -> tuple[int, list[TimedImage[Item] | None]] | None:
        """The next frame's number and each camera's image, or None if there is no new one yet.

        It is the first that is new if that is within `slack_s` of the newest, or else the newest.
        """
        filled = [buffer for buffer in buffers if buffer.images]
        if not filled:
            return None
        times = self._reached(filled)
        if self._start is None:
            self._start = times[-1] - (self._number + 1) / self._fps
            times = times[-1:]
        new = [(time, *place) for time in times if (place := self._place(time - self._start))]
        if not new:
            return None
        time, self._number, self._moment = new[0 if new[-1][0] - new[0][0] <= slack_s else -1]
        return self._number, [self._nearest(buffer, time) for buffer in buffers]

    def blank(self, time: float) -> int:
        """The number for a frame with no images, at about that time."""
        passed = 0 if self._start is None else round((time - self._start) * self._fps)
        self._number = max(self._number + 1, passed)
        return self._number

    def _place(self, elapsed_s: float) -> tuple[int, float] | None:
        """The number and the moment of a frame at that time, unless the last one covers it."""
        moment = elapsed_s * self._fps
        # Plain rounding would skip and repeat numbers while the moments lie near a half.
        follows = abs(moment - self._number - 1) < _REACH_FRAMES
        number = self._number + 1 if follows else round(moment)
        return (number, moment) if number > self._number and moment >= self._moment + 0.5 else None

    def _reached(self, buffers: Sequence[FrameBuffer[Item]]) -> list[float]:
        """The times of the slowest working camera's images, the newest last."""
        leader = max(buffers, key=lambda buffer: buffer.images[-1].time)
        latest = max(buffer.last_packet for buffer in buffers)
        # One that is further behind has nothing to pair with what the leader still holds.
        earliest = leader.images[0].time - _REACH_FRAMES / self._fps
        awaited = [
            buffer
            for buffer in buffers
            if latest - buffer.last_packet <= self._patience and buffer.images[-1].time > earliest
        ]
        slowest = min([leader, *awaited], key=lambda buffer: buffer.images[-1].time)
        *older, newest = (timed.time for timed in slowest.images)
        return [*(time for time in older if earliest < time < newest), newest]

    def _nearest(self, buffer: FrameBuffer[Item], time: float) -> TimedImage[Item] | None:
        steps = [after.time - before.time for before, after in pairwise(buffer.images)]
        step = max(min(median(steps or [0]), _SLOWEST_STEP_S), 1 / self._fps)
        near = [timed for timed in buffer.images if abs(timed.time - time) < _REACH_FRAMES * step]
        return min(near, key=lambda timed: abs(timed.time - time), default=None)
