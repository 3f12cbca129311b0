"""The one loop that files, live cameras and Python callers all use."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import count
from pathlib import Path

import numpy as np

from kinevox.core.arrays import Mask
from kinevox.core.errors import KinevoxError
from kinevox.core.frame import Frame
from kinevox.core.person import Person
from kinevox.core.pose import Pose
from kinevox.core.prediction import Prediction
from kinevox.core.result import Metadata, Result
from kinevox.core.rig import Rig
from kinevox.core.settings import Settings
from kinevox.core.sighting import Sightings
from kinevox.core.skeleton import FEET, JOINTS
from kinevox.core.weights import Weights
from kinevox.detectors.interface import Detector
from kinevox.detectors.registry import DEFAULT_DETECTOR, open_detector
from kinevox.tracking.causal import CausalFilter
from kinevox.tracking.delivery import as_pose, as_result
from kinevox.tracking.floor import Floor
from kinevox.tracking.history import settle_rows
from kinevox.tracking.moment import Moment
from kinevox.tracking.tracker import Tracker
from kinevox.voxel.networks import Networks
from kinevox.voxel.stage import VoxelStage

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
        networks: Networks | None = None,
        joints: Mask | None = None,
        floor: float | None = None,
    ) -> None:
        self._rig, self._upright = rig, rig.upright()
        self._settings = settings = settings or Settings()
        self._weights = Weights.open(None if weights is None else Path(weights))
        networks = networks or Networks(self._weights)
        self._detector_name = detector
        self._detector: Detector | None = None
        self._has = ~np.isin(np.arange(JOINTS), FEET) if joints is None else joints.copy()
        self._stage = VoxelStage(self._upright, networks, refined=not settings.raw)
        self._numbers = count()
        self._tracker = Tracker(self._numbers)
        self._floor = Floor(self._upright, floor)
        self._filter = CausalFilter(settings)
        self._time = -np.inf
        self.sightings = Sightings.join([])  # all of the latest frame's, of people or not

    def step(self, frame: Frame) -> list[Pose]:
        """The people in the next frame, at once: filtered causally, and with no gaps filled."""
        moment = self.observe(frame)
        poses = [
            as_pose(track.number, joints, moment.people[track], self._rig, self._has)
            for track, joints in self._filter.add(moment).items()
        ]
        return sorted(poses, key=lambda pose: pose.track)

    def observe(self, frame: Frame) -> Moment:
        """Find and track the people in the next frame."""
        if not 0 < frame.time - self._time <= _CUT_S:
            self._tracker = Tracker(self._numbers)
        self._time = frame.time
        predictions = [] if self._settings.raw else self._tracker.predict(frame.time)
        if frame.sightings is None:
            people = self._in_pictures(frame, predictions)
        else:
            people = self._find(frame, frame.sightings, predictions)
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
            detector=self._detector_name if self._detector else "keypoints",
            weights=self._weights.name,
            settings=asdict(self._settings),
            camera_error_px={},
        )
        rows, frames = settle_rows(moments, self._settings), [moment.number for moment in moments]
        return as_result(rows, frames, about, self._has, self._floor.height or 0.0)

    def _find(
        self, frame: Frame, sightings: Sightings, predictions: list[Prediction]
    ) -> list[Person]:
        if ((sightings.view < 0) | (sightings.view >= len(self._rig))).any():
            raise KinevoxError(
                f"Frame {frame.number} has sightings in a view that the rig lacks. Count the views "
                f"from 0 to {len(self._rig) - 1}, in the rig's order."
            )
        self.sightings = sightings
        self._has |= sightings.confidence.any(0)
        floor = None if self._settings.raw else self._floor.height
        return self._stage.find(sightings, predictions, floor=floor, absent=frame.absent)

    def _in_pictures(self, frame: Frame, predictions: list[Prediction]) -> list[Person]:
        frame = replace(frame, absent=_absent_views(frame, self._rig))
        if self._detector is None:
            self._detector = open_detector(self._detector_name, self._upright, self._weights)
            self._has |= self._detector.joints
        if self._settings.raw or not self._tracker.frames:
            self._detector.reset()
        people = self._find(frame, self._detector.detect(frame.images, predictions), predictions)
        # One good view places a newcomer, and says where to look for them in all the others.
        if any(person.track is None and (person.rows < 0).any() for person in people):
            places = [Prediction(-1, person.joints, person.rows) for person in people]
            people = self._find(frame, self._detector.complete(frame.images, places), predictions)
        return people


def _absent_views(frame: Frame, rig: Rig) -> frozenset[int]:
    """The views with no picture, once the others are known to fit their cameras."""
    if len(frame.images) != len(rig):
        raise KinevoxError(
            f"Frame {frame.number} has {len(frame.images)} pictures for {len(rig)} cameras. Give "
            "one for each camera, in the rig's order, or None for a missing one."
        )
    for camera, image in zip(rig.cameras, frame.images, strict=True):
        shape = (*camera.size[::-1], 3)
        if image is not None and (image.shape, image.dtype) != (shape, np.uint8):
            raise KinevoxError(
                f"In frame {frame.number}, the picture of camera {camera.name} is {image.dtype} "
                f"{image.shape}. Give RGB as uint8 {shape}, the size that it was calibrated at."
            )
    return frozenset(view for view, image in enumerate(frame.images) if image is None)
