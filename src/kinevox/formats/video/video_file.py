"""One video file on its own clock, decoded as it is read."""

import warnings
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from kinevox.core.arrays import Floats
from kinevox.core.errors import KinevoxError
from kinevox.formats.reading import reading
from kinevox.formats.video.container import open_container
from kinevox.formats.video.conversion import Decoded, pixel_aspect, presentation_of

if TYPE_CHECKING:
    from av import Packet, VideoFrame, VideoStream
    from av.container import InputContainer

# A video that dropped frames averages less than its nominal rate, but not by this fraction.
_NOMINAL_RATE_TOLERANCE = 0.25
_MAX_FRAMES = 20_000_000  # a day at 200 fps
_HEADER_BYTES = 4096  # by which an MP4 has begun either its index or its images
_SHORTFALL_FRAMES = 2  # by which a whole video may end before its header says


class LostIndex(KinevoxError):
    """A video is truncated, and its frames cannot be found."""


class VideoFile:
    """Time runs from the first image, as the file plays."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._open() as (container, stream):
            first = next(container.decode(stream), None)
            if first is None:
                raise self._unreadable("it holds no frames")
            origin_s = _timestamp(container, first)
            self.fps = None if origin_s is None else _rate(stream)
            self._origin_s = origin_s or 0.0
            self.duration_s = _duration(container, stream) if self.fps else None
            self.presentation = presentation_of(first, pixel_aspect(stream))
            self.tags, self.has_audio = dict(container.metadata), bool(container.streams.audio)
        if (self.duration_s or 0) * (self.fps or 0) > _MAX_FRAMES:
            raise KinevoxError(
                f"{path} says that it is longer than the limit of {_MAX_FRAMES:,} frames. "
                "Split it into parts."
            )
        displayed = Decoded(first, self.presentation)
        self.size, self.stored_size = displayed.size, displayed.stored_size

    def times(self) -> Floats:
        import av

        stamps = []
        # A truncated video is reported when its images are read.
        with self._open() as (container, stream), suppress(av.FFmpegError):
            for packet in container.demux(stream):
                if packet.size and not packet.is_discard:
                    stamps.append(_timestamp(container, packet))
        times = np.sort([stamp for stamp in stamps if stamp is not None])
        return times - times[:1] if len(times) == len(stamps) else np.zeros(0)

    def decode_from(
        self, start_s: float, fps: float
    ) -> Generator[tuple[float, "VideoFrame"], None, None]:
        """Images and their times, from `start_s` or earlier."""
        if self.fps and start_s:
            with closing(self._decode(start_s, fps)) as timed:
                first = next(timed, None)
                if first and first[0] <= start_s:
                    yield first
                    yield from timed
                    return
        # In a container without an index, a seek can overshoot.
        yield from self._decode(0, fps)

    def _decode(
        self, seek_s: float, fps: float
    ) -> Generator[tuple[float, "VideoFrame"], None, None]:
        import av

        time, period = None, 1 / (self.fps or fps)
        with self._open() as (container, stream):
            try:
                if seek_s and stream.time_base:
                    container.seek(int((self._origin_s + seek_s) / stream.time_base), stream=stream)
                for frame in container.decode(stream):
                    stamp = _timestamp(container, frame)
                    if self.fps and stamp is not None:
                        time = stamp - self._origin_s
                    elif time is None and seek_s:
                        return  # nothing says where the seek landed
                    else:
                        time = 0 if time is None else time + period
                    yield time, frame
                complete = (time or 0) + (1 + _SHORTFALL_FRAMES) * period >= (self.duration_s or 0)
            except av.FFmpegError:
                complete = False
        if time is not None and not complete:
            warnings.warn(
                f"{self.path} is truncated after {time:.2f} s and is used up to there. "
                "Copy it from the camera again to get the rest.",
                stacklevel=2,
            )

    @contextmanager
    def _open(self) -> Iterator[tuple["InputContainer", "VideoStream"]]:
        import av

        container = None
        try:
            # FFmpeg would take a relative name with a colon, such as a time of day, for a URL.
            with open_container(str(self.path.absolute())) as container:
                if not container.streams.video:
                    raise self._unreadable("it holds no frames")
                yield container, container.streams.video[0]
        except av.FFmpegError as error:
            if container is None and _lost_its_index(self.path):
                raise LostIndex(
                    f"{self.path} is truncated before its index, which an MP4 keeps at its end, so "
                    "none of it can be read. Copy it from the camera again."
                ) from error
            raise self._unreadable(str(error.strerror)) from error

    def _unreadable(self, cause: str) -> KinevoxError:
        return KinevoxError(
            f"{self.path} is not a readable video: {cause}. "
            "Copy it from the camera again, or convert it to H.264 in MP4."
        )


def _lost_its_index(path: Path) -> bool:
    with reading(path, "a video"), path.open("rb") as file:
        head = file.read(_HEADER_BYTES)
    return head[4:8] == b"ftyp" and b"mdat" in head and b"moov" not in head


def _timestamp(container: "InputContainer", frame: "VideoFrame | Packet") -> float | None:
    import av

    # FFmpeg makes up 25 fps for a bare stream of images.
    if av.format.Flags.no_timestamps in av.format.Flags(container.format.flags):
        return None
    # AVI stores only the order of decoding, and FFmpeg's guesses at the rest come out shuffled.
    ticks = frame.dts if container.format.name == "avi" else frame.pts
    return None if ticks is None or not frame.time_base else float(ticks * frame.time_base)


def _rate(stream: "VideoStream") -> float | None:
    nominal, average = stream.guessed_rate, stream.average_rate
    if nominal and average and abs(average / nominal - 1) > _NOMINAL_RATE_TOLERANCE:
        return float(average)
    return float(nominal or average or 0) or None


def _duration(container: "InputContainer", stream: "VideoStream") -> float | None:
    import av

    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    # Audio may run on after the images.
    if container.duration and len(container.streams) == 1:
        return container.duration / av.time_base
    return None
