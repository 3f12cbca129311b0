"""The one loop that files, live cameras and Python callers all use."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import count
from pathlib import Path

import numpy as np

from kinevox.core.arrays import Floats, Ints, Mask
from kinevox.core.errors import KinevoxError
from kinevox.core.frame import Frame
from kinevox.core.person import Person
from kinevox.core.pose import Pose
from kinevox.core.prediction import Prediction
from kinevox.core.result import Metadata, Result
from kinevox.core.rig import Rig
from kinevox.core.settings import Settings
from kinevox.core.sighting import Sightings
from kinevox.core.skeleton import JOINTS
from kinevox.core.weights import Weights
from kinevox.detectors.interface import Detector
from kinevox.detectors.registry import DEFAULT_DETECTOR, open_detector
from kinevox.tracking.causal import CausalFilter
from kinevox.tracking.floor import Floor
from kinevox.tracking.history import settle_rows
from kinevox.tracking.moment import Moment
from kinevox.tracking.reprojection import reprojection_errors
from kinevox.tracking.tracker import Tracker
from kinevox.voxel.networks import Networks
from kinevox.voxel.stage import VoxelStage

# After a jump in time this long, the people are no longer where any track expects them.
CUT_S = 1.5
_FILLED_GAP_CONFIDENCE = 0.05


class Pipeline:
    """Takes a rig's frames in order. They may hold pictures, or keypoints from another detector."""

    def __init__(
        self,
        rig: Rig,
        settings: Settings | None = None,
        *,
        detector: str = DEFAULT_DETECTOR,
        weights: Path | str | None = None,
    ) -> None:
        self.settings = settings or Settings()
        self._weights = Weights.open(None if weights is None else Path(weights))
        self._upright = rig.upright()
        self._rig, self._detector_name = rig, detector
        self._detector: Detector | None = None
        self._stage = VoxelStage(
            self._upright, Networks(self._weights), refined=not self.settings.raw
        )
        self._numbers = count()
        self._tracker = Tracker(self._numbers)
        self._floor = Floor(self._upright)
        self._filter = CausalFilter(self.settings)
        self._time = -np.inf
        self._joints_seen: Mask = np.zeros(JOINTS, bool)

    def step(self, frame: Frame) -> list[Pose]:
        """The people in the next frame, at once: filtered causally, and with no gaps filled."""
        moment = self.observe(frame)
        poses = self._filter.add(moment)
        return [
            self._pose(track.number, joints, moment.people[track])
            for track, joints in poses.items()
        ]

    def observe(self, frame: Frame) -> Moment:
        """Find and track the people in the next frame."""
        if not 0 < frame.time - self._time <= CUT_S:
            self._tracker = Tracker(self._numbers)
        self._time = frame.time
        predictions = [] if self.settings.raw else self._tracker.predict(frame.time)
        if frame.sightings is None:
            people = self._in_pictures(frame, predictions)
        else:
            people = self._find(frame, frame.sightings, predictions)
        self._floor.learn([person for person in people if not person.vetoed])
        tracks = self._tracker.update(frame.time, people)
        return Moment(
            frame.number, frame.time, self._tracker.frames, dict(zip(tracks, people, strict=True))
        )

    def result(self, moments: Sequence[Moment], fps: float) -> Result:
        """All that was observed, with hindsight: smoothed without lag, and short gaps filled."""
        rows = settle_rows(moments, self.settings)
        poses = [self._pose(row.track, row.joints, row.person) for row in rows]
        error_px, camera_error_px = reprojection_errors(rows, self._upright)
        to_upright = self._rig.to_upright.copy()
        to_upright[2, 3] -= self._floor.height or 0.0
        return Result(
            frame=np.array([row.moment.number for row in rows], np.int64),
            time=np.array([row.moment.time for row in rows], np.float64),
            track=np.array([row.track for row in rows], np.int64),
            joints=np.array([pose.joints for pose in poses], np.float32).reshape(-1, JOINTS, 3),
            confidence=np.array([pose.confidence for pose in poses], np.float32).reshape(
                -1, JOINTS
            ),
            views=np.array([pose.views for pose in poses], np.uint8).reshape(-1, JOINTS),
            error_px=error_px.astype(np.float32),
            processed_frames=np.array([moment.number for moment in moments], np.int64),
            metadata=Metadata(
                fps=fps,
                fps_assumed=False,
                rig=replace(self._rig, to_upright=to_upright),
                sources={},
                detector="keypoints" if self._detector is None else self._detector_name,
                weights=self._weights.name,
                settings=asdict(self.settings),
                camera_error_px=camera_error_px,
            ),
        )

    def _pose(self, track: int, joints: Floats, person: Person | None) -> Pose:
        """Upright joints as users get them: on the calibration's axes, less those never sighted."""
        turn, shift = self._rig.to_upright[:3, :3], self._rig.to_upright[:3, 3]
        known = self._joints_seen
        views: Ints = (
            np.zeros(JOINTS, np.uint8) if person is None else person.views.astype(np.uint8)
        )
        confidence = known * (_FILLED_GAP_CONFIDENCE if person is None else person.confidence)
        joints = np.where(known[:, None], (joints - shift) @ turn, np.nan)
        return Pose(track, joints.astype(np.float32), confidence.astype(np.float32), views)

    def _find(
        self, frame: Frame, sightings: Sightings, predictions: list[Prediction]
    ) -> list[Person]:
        self._joints_seen |= sightings.confidence.any(0)
        floor = None if self.settings.raw else self._floor.height
        return self._stage.find(sightings, predictions, floor=floor, absent=frame.absent)

    def _in_pictures(self, frame: Frame, predictions: list[Prediction]) -> list[Person]:
        if len(frame.images) != len(self._upright):
            raise KinevoxError(
                f"Frame {frame.number} has {len(frame.images)} pictures for {len(self._upright)} "
                "cameras. Give one for each camera, in the rig's order, or None for a missing one."
            )
        frame = replace(
            frame, absent=frozenset(v for v, image in enumerate(frame.images) if image is None)
        )
        if self._detector is None:
            self._detector = open_detector(self._detector_name, self._upright)
        if self.settings.raw or not self._tracker.frames:
            self._detector.reset()
        people = self._find(frame, self._detector.detect(frame.images, predictions), predictions)
        # One good view places a newcomer, and says where to look for them in all the others.
        if any(person.track is None and (person.rows < 0).any() for person in people):
            places = [Prediction(-1, person.joints, person.rows) for person in people]
            people = self._find(frame, self._detector.complete(frame.images, places), predictions)
        return people
