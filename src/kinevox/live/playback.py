"""Video files played once at their own rate, for trying a live run without cameras."""

import time
from collections.abc import Generator, Mapping
from contextlib import closing
from pathlib import Path

from kinevox.core.frame import Frame
from kinevox.formats.calibrations import CalibrationFile
from kinevox.formats.clock import ASSUMED_FPS, common_rate
from kinevox.formats.names import LARGEST_FRAME_NUMBER
from kinevox.formats.video.capture_rate import filmed_at
from kinevox.formats.video.multi_view import read_together
from kinevox.formats.video.videos import Video
from kinevox.live.frame_source import Arrival, fitted_rig
from kinevox.live.sources import CameraSource
from kinevox.live.timing import Pace

# If decoding alone is slower than the clock, no frame is ever on time. One is shown this often.
_LONGEST_SKIP_S = 0.2


class Playback:
    """Frames have the numbers that `kinevox run` gives them."""

    def __init__(
        self,
        sources: Mapping[str, CameraSource],
        calibration: CalibrationFile | None,
        fps: float | None,
    ) -> None:
        videos = filmed_at({name: Video(Path(each.address)) for name, each in sources.items()}, fps)
        self._videos = list(videos.values())
        rates = [video.fps for video in self._videos if video.fps]
        self.fps = common_rate(rates, fps) or ASSUMED_FPS
        self.rig = fitted_rig(calibration, videos)
        self._offsets = [calibration.entries[n].offset_s if calibration else 0 for n in videos]

    def frames(self, *, paced: bool) -> Generator[Arrival, None, None]:
        start, shown, pace = None, time.monotonic(), Pace(self.fps)
        every = range(LARGEST_FRAME_NUMBER)
        with closing(read_together(self._videos, every, self.fps, self._offsets)) as moments:
            for number, images in moments:
                now, frame = time.monotonic(), Frame(number, number / self.fps, images)
                start = now - frame.time if start is None else start
                due = start + frame.time if paced else now
                if now - due < 1 / self.fps + pace.slack_s or now - shown > _LONGEST_SKIP_S:
                    time.sleep(max(due - now, 0))
                    yield Arrival(frame, due)
                    shown = time.monotonic()
                    pace.add(shown - max(due, now))

    def close(self) -> None:
        """No file is open but while `frames` runs."""
