"""A live run, for Python callers and for the command line."""

import math
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Self

from kinevox.core.errors import KinevoxError
from kinevox.core.frame import Frame
from kinevox.core.result import Result
from kinevox.core.settings import DEFAULT_SMOOTH_HZ
from kinevox.formats.calibrations import read_calibration
from kinevox.formats.clock import common_rate
from kinevox.formats.results.npz import StoredResult
from kinevox.live.cameras import Cameras
from kinevox.live.frame_source import FrameSource
from kinevox.live.hands import LiveHands
from kinevox.live.playback import Playback
from kinevox.live.rig_check import RigChecker
from kinevox.live.sources import assign
from kinevox.live.update import Update, has_images
from kinevox.runner.camera_notes import LIVE_NOTES
from kinevox.runner.context import RunContext
from kinevox.runner.hands import with_hands
from kinevox.runner.loop import without_views
from kinevox.runner.notes import say
from kinevox.runner.options import Take
from kinevox.runner.warm_up import warm_up
from kinevox.tracking.journal import Journal

# The first image is run this often before the clock starts, by when its tracks are confirmed.
_WARM_UP_FRAMES = 3
_LEAST_WAIT_S = 30.0  # for someone to show the world's unit and up, however short the run is to be
_MOST_NOTES = 100  # a loose cable could add one every few seconds for days


class Live:
    """Entering it connects and warms up. It then yields an `Update` for each frame that it can.

    The options are those of `kinevox live`. With `record`, `result` gives all of the run.
    """

    def __init__(
        self,
        sources: Sequence[str | int | Path] | str | int | Path,
        calibration: Path | str | None = None,
        *,
        cameras: Sequence[str] | None = None,
        fps: float | None = None,
        seconds: float | None = None,
        record: bool = False,
        detector: str | None = None,
        weights: Path | str | None = None,
        device: str = "cpu",
        people: int | None = None,
        smooth: float = DEFAULT_SMOOTH_HZ,
        height: float | None = None,
        hands: bool = False,
    ) -> None:
        if seconds is not None and not seconds > 0:
            raise KinevoxError(f"Cannot run for {seconds} s. Give --seconds a positive number.")
        self._seconds, self._fps = seconds or math.inf, common_rate([], fps)
        self._calibration = read_calibration(Path(calibration)) if calibration else None
        typed = [sources] if isinstance(sources, str | int | Path) else sources
        self._sources = assign(list(map(str, typed)), self._calibration, cameras)
        self.sources = {name: source.label for name, source in self._sources.items()}
        take = Take.of(
            detector=detector,
            weights=weights,
            device=device,
            people=people,
            smooth=smooth,
            height=height,
            hands=hands,
        )
        self._context = RunContext(take, self._say)
        self._journal = Journal() if record else None
        self._hands: LiveHands | None = None
        self._stored: StoredResult | None = None
        self._notes: list[str] = []
        self._is_stopped = False

    def __enter__(self) -> Self:
        warm_up(self._context)
        if self._context.take.hands:
            self._hands = LiveHands(self._context, record=self._journal is not None)
        self._frame_source: FrameSource
        if any(source.kind == "file" for source in self._sources.values()):
            self._frame_source = Playback(self._sources, self._calibration, self._fps)
        else:
            self._frame_source = Cameras(self._sources, self._calibration, self._fps, self._say)
        try:
            self._prepare()
        except BaseException:
            self._frame_source.close()
            raise
        self._updates = self._run()
        return self

    def __exit__(self, *_: object) -> None:
        self._updates.close()
        self._frame_source.close()

    def __iter__(self) -> Iterator[Update]:
        return self._updates

    def stop(self) -> None:
        """End after the present frame. It may be called from any thread or signal handler."""
        self._is_stopped = True

    @property
    def recorded_frames(self) -> int:
        return len(self._journal or ())

    def result(self) -> Result:
        """All that was recorded, processed offline: smoothed without lag, and short gaps filled."""
        return self.stored().load()

    def stored(self) -> StoredResult:
        """The same, still on disk."""
        if not self._journal:
            raise KinevoxError("No frame was recorded. From Python, pass record=True.")
        self.stop()  # settling ends the journal
        if self._stored is None:
            self._stored = self._pipeline.settle(self._journal, self.fps)
            if self._hands:
                self._stored = with_hands(self._stored, self._hands.log, self._context)
        about = replace(self._stored.metadata, sources=self.sources, notes=tuple(self._notes))
        return replace(self._stored, metadata=about)

    def _prepare(self) -> None:
        self._checker = RigChecker(self._frame_source.rig, self._context)
        with closing(self._early_frames()) as frames:
            self._checker.start(frames)
        check = self._checker.latest
        self.rig, self.fps = check.rig, self._frame_source.fps
        self._pipeline = self._context.pipeline(check)
        with closing(self._early_frames()) as frames:
            for first in islice(frames, 1):
                for number in range(-_WARM_UP_FRAMES, 0):
                    early = replace(first, number=number, time=number / self.fps)
                    self._pipeline.step(without_views(early, check.left_out(0)))

    def _early_frames(self) -> Generator[Frame, None, None]:
        deadline = time.monotonic() + max(self._seconds, _LEAST_WAIT_S)
        with closing(self._frame_source.frames(paced=False)) as arrivals:
            for arrival in arrivals:
                if has_images(arrival.frame):
                    yield arrival.frame
                if self._is_stopped or time.monotonic() > deadline:
                    return

    def _run(self) -> Generator[Update, None, None]:
        unsaid = dict(LIVE_NOTES)
        with closing(self._frame_source.frames(paced=True)) as arrivals:
            for arrival in arrivals:
                if self._is_stopped or arrival.frame.time >= self._seconds:
                    return
                frame, poses = without_views(arrival.frame, self._checker.latest.left_out(0)), []
                # With no image, nothing was looked at, and that is no empty room.
                if has_images(frame):
                    poses = self._pipeline.step(frame, self._journal)
                    if self._hands:
                        poses = self._hands.add(frame, poses, self._pipeline.rig)
                    self._checker.check(frame, self._pipeline.sightings)
                    if note := unsaid.pop(self._pipeline.flow.state, None):
                        self._say(note, False)
                arrived = time.time() - (time.monotonic() - arrival.arrived)
                yield Update(frame, poses, arrived, self._pipeline.rig, self.fps, bool(self._hands))

    def _say(self, note: str, warning: bool) -> None:
        if len(self._notes) < _MOST_NOTES:
            self._notes.append(note)
        say(note, warning)
