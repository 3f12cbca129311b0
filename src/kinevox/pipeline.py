"""The one loop that files, live cameras and Python callers all use."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import count
from pathlib import Path

import numpy as np

from kinevox.core.arrays import Mask
from kinevox.core.frame import Frame
from kinevox.core.pose import Pose
from kinevox.core.result import Metadata, Result
from kinevox.core.rig import Rig
from kinevox.core.settings import Settings
from kinevox.core.sighting import Sightings
from kinevox.core.weights import Weights
from kinevox.detectors.registry import DEFAULT_DETECTOR
from kinevox.finding import Finder
from kinevox.tracking.causal import CausalFilter
from kinevox.tracking.delivery import as_pose, as_result
from kinevox.tracking.floor import Floor
from kinevox.tracking.history import settle_rows
from kinevox.tracking.moment import Moment
from kinevox.tracking.tracker import Tracker
from kinevox.voxel.networks import Networks

# After a jump in time this long, the people are no longer where any track expects them.
_CUT_S = 1.5


class Pipeline:
    """Takes a rig's frames in order. They may hold pictures, or keypoints from another detector.

    `joints` (23,) marks those that such keypoints have. Without it, they are taken to have
    COCO-17, and each point of the feet from when it is first sighted. `floor` is the
    floor's height in the upright world, which one camera cannot learn as well as several do.
    `networks` are those of the weights, if the caller has already loaded them.
    """

    def __init__(
        self,
        rig: Rig,
        settings: Settings | None = None,
        *,
        detector: str = DEFAULT_DETECTOR,
        weights: Path | str | None = None,
        device: str = "cpu",
        networks: Networks | None = None,
        joints: Mask | None = None,
        floor: float | None = None,
    ) -> None:
        self._rig, self._upright = rig, rig.upright()
        self._settings = settings = settings or Settings()
        networks = networks or Networks(Weights.open(Path(weights) if weights else None, device))
        self._weights = networks.weights
        self._detector_name = detector
        self._finder = Finder(self._upright, settings, detector, networks, joints)
        self._numbers = count()
        self._tracker = Tracker(self._numbers)
        self._floor = Floor(self._upright, floor)
        self._filter = CausalFilter(settings)
        self._time = -np.inf

    @property
    def sightings(self) -> Sightings:
        """All of the latest frame's, of people or not."""
        return self._finder.sightings

    def step(self, frame: Frame) -> list[Pose]:
        """The people in the next frame, at once: filtered causally, and with no gaps filled."""
        moment = self.observe(frame)
        poses = [
            as_pose(track.number, joints, moment.people[track], self._rig, self._finder.joints)
            for track, joints in self._filter.add(moment).items()
        ]
        return sorted(poses, key=lambda pose: pose.track)

    def observe(self, frame: Frame) -> Moment:
        """Find and track the people in the next frame."""
        if not 0 < frame.time - self._time <= _CUT_S:
            self._tracker = Tracker(self._numbers)
        self._time = frame.time
        if self._settings.raw:
            people = self._finder.find(frame, [], None, afresh=True)
        else:
            predictions, afresh = self._tracker.predict(frame.time), not self._tracker.frames
            people = self._finder.find(frame, predictions, self._floor.height, afresh=afresh)
        self._floor.learn([person for person in people if not person.vetoed])
        tracked = dict(zip(self._tracker.update(frame.time, people), people, strict=True))
        return Moment(frame.number, frame.time, self._tracker.frames, tracked)

    def result(self, moments: Sequence[Moment], fps: float) -> Result:
        """All that was observed, with hindsight: smoothed without lag, and short gaps filled."""
        about = Metadata(
            fps=fps,
            fps_assumed=False,
            rig=self._rig,
            sources={},
            detector=self._detector_name if self._finder.detector else "keypoints",
            weights=self._weights.name,
            settings=asdict(self._settings),
            camera_error_px={},
        )
        rows, frames = settle_rows(moments, self._settings), [moment.number for moment in moments]
        return as_result(rows, frames, about, self._finder.joints, self._floor.height or 0.0)
