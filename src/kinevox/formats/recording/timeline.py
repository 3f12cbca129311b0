"""Puts every camera's frames on the recording's one clock."""

from bisect import bisect
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from kinevox.core.arrays import Floats
from kinevox.core.errors import KinevoxError
from kinevox.core.frame import Frame
from kinevox.formats.clock import resample
from kinevox.formats.keypoints.source import KeypointSource
from kinevox.formats.video.source import ImageSource


class _Retimed:
    """A camera's keypoints, renumbered as the recording counts its frames."""

    def __init__(self, source: KeypointSource, positions: Floats) -> None:
        self.path, self.names, self._source = source.path, source.names, source
        self._own = dict(resample(zip(positions.tolist(), source.numbers, strict=True)))
        self.numbers: Sequence[int] = list(self._own)

    def people(self, number: int) -> Floats | None:
        if number in self._own:
            return self._source.people(self._own[number])
        after = bisect(self.numbers, number)
        if after in (0, len(self.numbers)):
            return None
        # In a gap, only the source knows whether it had no data or saw nobody.
        between = sum(self._own[listed] for listed in self.numbers[after - 1 : after + 1]) // 2
        people = self._source.people(between)
        return None if people is None or len(people) else people


def retimed(
    source: KeypointSource, video: ImageSource | None, fps: float, offset_s: float
) -> KeypointSource:
    """Keypoints on the recording's clock. Their own numbers count the images of their video."""
    if not source.numbers or not (offset_s or (video and video.fps)):
        return source
    own_fps = video.fps if video and video.fps else fps
    video_times = video.times() if video and video.fps else np.zeros(0)
    own = np.array(source.numbers)
    # With more of them than the video has images, they cannot be of its images one by one.
    if 0 < len(video_times) >= own[-1]:
        times = np.append(video_times, video_times[-1] + 1 / own_fps)[own]
    else:
        times = own / own_fps
    return _Retimed(source, (times + offset_s) * fps)


def all_numbers(path: Path, by_view: Sequence[Sequence[int] | None]) -> Sequence[int] | None:
    """The frames that any camera has, ascending. None if one of them cannot say."""
    if None in by_view:
        return None
    running = [numbers for numbers in by_view if numbers]
    spans = [numbers for numbers in running if isinstance(numbers, range)]
    if (
        spans
        and len(spans) == len(running)
        and max(s[0] for s in spans) <= min(s[-1] for s in spans)
    ):
        return range(min(span.start for span in spans), max(span.stop for span in spans))
    union = sorted(set().union(*running))
    # Files numbered by each camera's own counter would never be seen together.
    if len(running) > 1 and len(union) == sum(map(len, running)):
        starts = ", ".join(str(numbers[0]) for numbers in running)
        raise KinevoxError(
            f"No two cameras in {path} share a frame number: they start at {starts}. "
            "Give the files of one moment the same number, and check any time offsets."
        )
    return union


def joined_by_number(
    frames: Iterable[Frame], others: Iterator[Frame]
) -> Iterator[tuple[Frame, Frame | None]]:
    """Each frame with the one of `others` that has its number, if any. Both must ascend."""
    other = next(others, None)
    for frame in frames:
        while other and other.number < frame.number:
            other = next(others, None)
        yield frame, other if other and other.number == frame.number else None
