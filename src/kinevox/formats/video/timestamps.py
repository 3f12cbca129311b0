"""Videos whose real times are in a table beside them, as Caliscope records them.

Such a video's own clock is only nominal: it runs on evenly where the camera dropped a frame.
"""

from collections import defaultdict
from collections.abc import Generator, Sequence
from contextlib import closing
from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from kinevox.core.arrays import Floats, Ints
from kinevox.core.image import AnyImage
from kinevox.formats.clock import resample, within
from kinevox.formats.names import last_number
from kinevox.formats.reading import read_head, read_table, reading
from kinevox.formats.video.audio import Audio
from kinevox.formats.video.source import ImageSource

_TABLES = ("timestamps.csv", "frame_time_history.csv")
_TIME = "frame_time"
_MIN_STEP_S, _MAX_STEP_S = 1e-4, 10  # outside these, the times are in another unit
_LIMIT_MB = 200  # an hour of eight cameras at 60 fps takes 50


class _Logged:
    def __init__(self, video: ImageSource, table: Path, times: Floats, fps: float) -> None:
        self.files, self.stored_size = (*video.files, table), video.stored_size
        self.path, self.size, self.quarter_turns = video.path, video.size, video.quarter_turns
        self.fps: float | None = fps
        self._video, self._table, self._times, self._rate = video, table, times, fps
        self._own_numbers = cache(self._resampled)

    def times(self) -> Floats:
        return self._times

    def numbers(self, fps: float, offset_s: float = 0) -> Sequence[int]:
        return list(self._own_numbers(fps, offset_s)[1])

    def read(
        self, frames: range, fps: float, offset_s: float = 0
    ) -> Generator[tuple[int, AnyImage], None, None]:
        wanted, (numbers, own_numbers) = defaultdict(list), self._own_numbers(fps, offset_s)
        for number in within(numbers, frames):
            wanted[own_numbers[number]].append(number)
        span = range(min(wanted, default=0), max(wanted, default=-1) + 1)
        with closing(self._video.read(span, self._video.fps or fps)) as images:
            for own, image in images:
                for number in wanted.get(own, ()):
                    yield number, image

    def audio(self, max_s: float) -> Audio | None:
        return self._video.audio(max_s)

    def sped_up(self, factor: float) -> ImageSource:
        video = self._video.sped_up(factor)
        return _Logged(video, self._table, self._times / factor, self._rate * factor)

    def _resampled(self, fps: float, offset_s: float) -> tuple[Ints, dict[int, int]]:
        """The recording's frames, and the video's own for each."""
        positions = ((self._times + offset_s) * fps).tolist()
        own_numbers = dict(resample((position, own) for own, position in enumerate(positions)))
        return np.fromiter(own_numbers, np.int64), own_numbers


def with_logged_times(video: ImageSource) -> ImageSource:
    """The video on the clock of the table beside it, if there is one that lists its camera."""
    tables = (video.path.with_name(name) for name in _TABLES)
    table = next((path for path in tables if path.is_file() and _TIME in read_head(path)), None)
    if table is None:
        return video
    stat = table.stat()
    by_camera, fps = _read_times(table, (stat.st_mtime_ns, stat.st_size))
    own = by_camera.get(last_number(video.path.name))
    return video if own is None else _Logged(video, table, own, fps)


@lru_cache(1)  # every camera has the same table
def _read_times(table: Path, _version: tuple[int, int]) -> tuple[dict[float | None, Floats], float]:
    """Each camera's seconds since the first of any, and their frame rate."""
    with reading(table, "a table of Caliscope's frame times", "Restore it, or delete it."):
        header, *rows = read_table(table, _LIMIT_MB)
        camera, time = header.index("port" if "port" in header else "cam_id"), header.index(_TIME)
        cameras, times = np.array([(row[camera], row[time]) for row in rows], float).T
        by_camera = {each: np.sort(times[cameras == each]) for each in np.unique(cameras)}
        steps = np.concatenate([np.diff(each) for each in by_camera.values()])
        step = np.median(steps) if len(steps) and np.isfinite(times).all() else 0
        if not _MIN_STEP_S < step < _MAX_STEP_S:
            raise ValueError("its times are not the seconds of successive frames")
    return {each: own - times.min() for each, own in by_camera.items()}, round(1 / float(step), 2)
