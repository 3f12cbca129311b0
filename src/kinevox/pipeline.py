"""One frame, from its images to tracked people. Files, live cameras and Python callers share it."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from kinevox.body.causal import CausalFit
from kinevox.body.delivery import as_pose, fit_journal
from kinevox.body.fitter import Fitter
from kinevox.core.arrays import Mask
from kinevox.core.camera import Camera
from kinevox.core.camera_path import camera_in
from kinevox.core.flow import Flow, FlowState
from kinevox.core.frame import Frame
from kinevox.core.person import Person
from kinevox.core.pose import Pose
from kinevox.core.prediction import Prediction
from kinevox.core.result import Metadata, Result
from kinevox.core.rig import Rig
from kinevox.core.settings import Settings
from kinevox.core.sighting import Sightings
from kinevox.detectors.registry import DEFAULT_DETECTOR
from kinevox.formats.recording import KEYPOINTS
from kinevox.formats.results.npz import StoredResult
from kinevox.inference.weights import Weights
from kinevox.odometry.lone_camera import LoneCamera
from kinevox.odometry.odometer import Shot
from kinevox.tracking.floor import Floor
from kinevox.tracking.journal import Journal
from kinevox.tracking.moment import Moment
from kinevox.tracking.tracker import Tracker
from kinevox.voxel.finder import Finder, absent_views
from kinevox.voxel.networks import Networks


@dataclass(frozen=True, eq=False)
class PipelineMemory:
    """All that `Pipeline.observe` carries from one frame to the next."""

    tracker: Tracker
    floor: Floor
    camera: LoneCamera
    joints: Mask
    has_detector: bool
    detector: Any


class Pipeline:
    """Takes a rig's frames in order. They may hold images, or keypoints from another detector.

    `joints` (23,) marks those that such keypoints have. Without it, they are taken to have
    COCO-17, and each point of the feet from when it is first sighted. `source` names the detector
    that made them, if it is one of kinevox's own. `floor` is the
    floor's height in the upright world, which one camera cannot learn as well as several do. Unless
    the rig is known to be `level`, a result's lone camera is levelled by the people.
    `networks` are those of the weights, if the caller has already loaded them. Without `cuts`,
    a long wait between frames does not start the tracks afresh.

    A lone camera's motion is followed as the frames come, unless its `shots` are given. It is
    taken to stand still in any shot beyond those.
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
        source: str = KEYPOINTS,
        level: bool = True,
        cuts: bool = True,
        shots: Sequence[Shot] | None = None,
    ) -> None:
        self._rig, self._upright = rig, rig.upright()
        self._settings = settings = settings or Settings()
        networks = networks or open_networks(
            Weights.open(Path(weights) if weights else None, device)
        )
        self._weights = networks.weights
        self._detector_name, self._source = detector, source
        self._prior = networks.prior
        self._finder = Finder(self._upright, settings, detector, networks, joints)
        self._tracker, self._floor = Tracker(cuts), Floor(floor)
        self._level, self._causal = level, CausalFit(settings)
        self._camera, self._shots = LoneCamera(), shots
        self.flow = Flow()  # the latest frame's
        self._moved: Camera | None = None

    @property
    def memory(self) -> PipelineMemory:
        """Valid until the next frame. Given it, a fresh pipeline goes on as this one would."""
        detector = self._finder.detector
        known = self._tracker, self._floor, self._camera, self._finder.joints
        return PipelineMemory(*known, detector is not None, detector.memory if detector else None)

    @memory.setter
    def memory(self, memory: PipelineMemory) -> None:
        self._tracker, self._floor, self._camera = memory.tracker, memory.floor, memory.camera
        self._finder.joints = memory.joints
        if memory.has_detector:
            self._finder.open_detector().memory = memory.detector

    @property
    def sightings(self) -> Sightings:
        """All of the latest frame's, of people or not."""
        return self._finder.sightings

    @property
    def rig(self) -> Rig:
        """The cameras as they were in the latest frame."""
        if not self._moved:
            return self._rig
        return replace(self._rig, cameras=(self._moved.moved(np.linalg.inv(self._rig.to_upright)),))

    def ahead(self, frames: Iterator[Frame]) -> Generator[Frame, None, None]:
        """The same frames, with the work that needs no earlier frame begun in advance."""
        return self._finder.ahead(frames)

    def step(self, frame: Frame, journal: Journal | None = None) -> list[Pose]:
        """The people in the next frame, at once: filtered causally, and with no gaps filled.

        A `journal` notes the frame, for `settle`.
        """
        moment = self.observe(frame)
        if journal is not None:
            journal.add(moment)
        poses = [
            as_pose(track.number, body, moment.people[track], self._rig, self._finder.joints)
            for track, body in self._causal.add(moment, self._fitter()).items()
        ]
        return sorted(poses, key=lambda pose: pose.track)

    def observe(self, frame: Frame) -> Moment:
        """Find and track the people in the next frame."""
        camera = self._follow_camera(frame)
        predictions = self._tracker.predict(frame.time)
        if self._settings.raw:
            people = self._finder.find(frame, [], None, afresh=True)
        else:
            afresh, elapsed_s = not self._tracker.frames, self._tracker.elapsed(frame.time)
            people = self._finder.find(
                frame,
                predictions,
                self._floor.height,
                afresh=afresh,
                camera=camera,
                elapsed_s=elapsed_s,
            )
        if self.flow.state != FlowState.UNSEEN:
            self._camera.exclude(frame, self.sightings)
        self._floor.learn([person for person in people if not person.vetoed], self._upright)
        tracked = dict(zip(self._tracker.update(frame.time, people), people, strict=True))
        return Moment(
            frame.number, frame.time, self._tracker.frames, tracked, self._camera.shot, camera
        )

    def revisit(self, frame: Frame, record: np.void, predictions: list[Prediction]) -> list[Person]:
        """After the last frame, the predicted people in an earlier one with that journal record."""
        camera = camera_in(record, self._upright.cameras[0]) if len(self._rig) == 1 else None
        return self._finder.revisit(frame, predictions, self._floor.height, camera)

    def result(self, moments: Sequence[Moment], fps: float) -> Result:
        """All that was observed, processed offline: smoothed without lag, and short gaps filled."""
        journal = Journal()
        for moment in moments:
            journal.add(moment)
        return self.settle(journal, fps).load()

    def metadata(self, fps: float) -> Metadata:
        """What is known of a result before it is settled."""
        return Metadata(
            fps=fps,
            fps_assumed=False,
            rig=self._rig,
            sources={},
            detector=self._keypoints_source,
            weights=self._weights.name,
            settings=asdict(self._settings),
            camera_error_px={},
        )

    def settle(self, journal: Journal, fps: float) -> StoredResult:
        """As `result`, in memory that does not grow with the length. It ends the journal."""
        about = self.metadata(fps)
        rows, path, about = fit_journal(journal, self._fitter(), about, self._finder.joints)
        return StoredResult(rows, journal.frames, about, path)

    def _follow_camera(self, frame: Frame) -> Camera | None:
        """A lone one in this frame, unless it is the rig's own."""
        if len(self._rig) > 1 or self._settings.raw:
            return None
        if frame.sightings is None:
            absent_views(frame, self._rig)  # refuses a wrong image
        assumed = Shot(self._upright.cameras[0], floor=self._floor.height or 0.0)
        self.flow, self._moved = self._camera.follow(frame, self._shots, assumed)
        if self.flow.state == FlowState.CUT:
            self._tracker.cut()
        return self._moved

    @property
    def _keypoints_source(self) -> str:
        return self._detector_name if self._finder.detector else self._source

    def _fitter(self) -> Fitter:
        """For the frames so far."""
        detector, floor = self._keypoints_source, self._floor.height or 0.0
        return Fitter(self._upright, self._settings, self._prior, detector, floor, self._level)


def open_networks(weights: Weights) -> Networks:
    """The voxel stage's networks, on the device that was asked for."""
    if weights.device == "cpu":
        return Networks(weights)
    from kinevox.gpu.networks import GpuNetworks

    return GpuNetworks(weights)
