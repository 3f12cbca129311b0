"""Each camera's sightings over a sample of a recording, found with no help from the others."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from kinevox.calibration.sampling import Sample, view_sightings
from kinevox.calibration.solving.schedule import FrameProgress, Schedule
from kinevox.core.arrays import Ints
from kinevox.core.camera import Camera
from kinevox.core.image import AnyImage
from kinevox.core.prediction import Prediction
from kinevox.core.rig import Rig
from kinevox.core.sighting import Sightings
from kinevox.core.skeleton import BODY
from kinevox.detectors.interface import Detector
from kinevox.geometry.lifting import MIN_CONFIDENCE, DepthModel, estimate_rays, usable

# Of the 13 body joints. Fewer leave the pose in depth, and so the match with other views, a guess.
_FEWEST_JOINTS = 8
# Matching costs the square of this, and the best seen people calibrate as well as a whole crowd.
_MOST_PEOPLE = 12


@dataclass(frozen=True, eq=False)
class ViewSightings:
    """What one camera saw. The sightings are in order of time."""

    ticks: Ints  # (T,) ascending: those that were looked at
    tick: Ints  # (S,)
    sightings: Sightings

    @classmethod
    def of(cls, by_tick: Sample, view: int, ticks: Sequence[int]) -> "ViewSightings":
        """Only the most confident sightings at each tick are kept."""
        tick, every = view_sightings(by_tick, view, ticks)
        confidence = every.confidence[:, BODY]
        rows = np.lexsort((-confidence.sum(1), tick))
        rows = rows[(confidence[rows] >= MIN_CONFIDENCE).sum(1) >= _FEWEST_JOINTS]
        rows = rows[np.arange(len(rows)) - np.searchsorted(tick[rows], tick[rows]) < _MOST_PEOPLE]
        return cls(np.array(ticks, int), tick[rows], every[rows])


def detect_views(
    schedule: Schedule,
    detector_for: Callable[[Rig], Detector],
    depth: DepthModel,
    progress: FrameProgress,
) -> list[ViewSightings]:
    """One for each view. A detector is opened only if the recording has no keypoints."""
    cameras = schedule.recording.rig.upright().cameras
    from_images = schedule.recording.joints is None
    detectors = [_ViewDetector(camera, detector_for, depth) for camera in cameras if from_images]
    found: list[dict[int, Sightings]] = [{} for _ in cameras]
    for tick, frame, views in schedule.frames(progress):
        for view in views:
            if frame.sightings is None:
                found[view][tick] = detectors[view].detect(tick, frame.images[view])
            else:
                found[view][tick] = frame.sightings
    return [
        ViewSightings.of(by_tick, 0 if from_images else view, [*by_tick])
        for view, by_tick in enumerate(found)
    ]


class _ViewDetector:
    """A detector for one camera, which follows everyone whom it has just seen."""

    def __init__(
        self, camera: Camera, detector_for: Callable[[Rig], Detector], depth: DepthModel
    ) -> None:
        self._rig = Rig((camera,))
        self._detector = detector_for(self._rig)
        self._depth = depth
        self._expected: list[Prediction] = []
        self._tick = -1

    def detect(self, tick: int, image: AnyImage | None) -> Sightings:
        if tick > self._tick + 1:
            self._detector.reset()
            self._expected = []
        sightings = self._detector.detect([image], self._expected)
        self._tick, self._expected = tick, []
        if (rows := usable(sightings)).size:
            poses = estimate_rays(sightings[rows], self._rig, self._depth).points
            self._expected = [
                Prediction(index, pose, rows[[index]]) for index, pose in enumerate(poses)
            ]
        return sightings
