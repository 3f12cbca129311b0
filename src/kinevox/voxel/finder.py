"""The people in one frame: its images go through a detector, and sightings to the voxel stage."""

from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import replace

import numpy as np

from kinevox.core.arrays import Mask
from kinevox.core.camera import Camera
from kinevox.core.errors import KinevoxError
from kinevox.core.frame import Frame
from kinevox.core.person import Person
from kinevox.core.prediction import Prediction
from kinevox.core.rig import Rig
from kinevox.core.settings import Settings
from kinevox.core.sighting import Sightings
from kinevox.core.skeleton import FEET, JOINTS
from kinevox.detectors.appearance import with_colours
from kinevox.detectors.interface import Detector
from kinevox.detectors.registry import open_detector
from kinevox.voxel.networks import Networks
from kinevox.voxel.stage import VoxelStage


class Finder:
    """`rig` is upright. `joints` (23,) marks those that the frames' own keypoints have."""

    def __init__(
        self, rig: Rig, settings: Settings, detector: str, networks: Networks, joints: Mask | None
    ) -> None:
        self._rig, self._settings, self._weights = rig, settings, networks.weights
        self._stage = VoxelStage(rig, networks, refined=not settings.raw)
        self._detector_name = detector
        self.detector: Detector | None = None  # opened at the first frame with images
        self._coming: Frame | None = None
        self.joints = ~np.isin(np.arange(JOINTS), FEET) if joints is None else joints.copy()
        self.sightings = Sightings.join([])  # all of the latest frame's, of people or not

    def ahead(self, frames: Iterator[Frame]) -> Generator[Frame, None, None]:
        """The same frames. Another thread begins on the next one while this one is in `find`."""
        with closing(self._stage.ahead(frames)) as prepared:
            for frame in prepared:
                while frame.sightings is None and (coming := next(prepared, None)):
                    self._coming = coming
                    yield frame
                    frame = coming
                self._coming = None
                yield frame

    def find(
        self,
        frame: Frame,
        predictions: list[Prediction],
        floor: float | None,
        *,
        afresh: bool,
        camera: Camera | None = None,
        elapsed_s: float = 0.0,
    ) -> list[Person]:
        """Everyone in the frame, vetoed people included. `afresh` forgets earlier frames.

        `camera` is a lone one that is no longer as the rig has it.
        """
        if frame.sightings is not None:
            return self._among(camera, frame.sightings, frame, predictions, floor)
        frame = replace(frame, absent=absent_views(frame, self._rig))
        detector = self.open_detector()
        if afresh:
            detector.reset()
        expected = [_in_image(each, camera, self._rig) for each in predictions]
        sightings = detector.detect(frame.images, expected, self._settings.people, elapsed_s)
        if self._coming and not afresh:
            absent_views(self._coming, self._rig)  # refuses a wrong image
            detector.anticipate(self._coming.images)
        people = self._among(camera, sightings, frame, predictions, floor)
        # One good view places a newcomer, and says where to look for them in all the others.
        if new := [person for person in people if person.track is None and (person.rows < 0).any()]:
            places = [Prediction(-1, person.joints, person.rows) for person in new]
            people = self._among(
                camera, detector.complete(frame.images, places), frame, predictions, floor
            )
        return people

    def revisit(
        self,
        frame: Frame,
        predictions: list[Prediction],
        floor: float | None,
        camera: Camera | None,
    ) -> list[Person]:
        """Only where they are predicted. It makes the detector forget the other frames."""
        frame = replace(frame, absent=absent_views(frame, self._rig))
        detector = self.open_detector()
        detector.reset()
        expected = [_in_image(each, camera, self._rig) for each in predictions]
        return self._among(
            camera, detector.complete(frame.images, expected), frame, predictions, floor
        )

    def open_detector(self) -> Detector:
        if self.detector is None:
            self.detector = open_detector(self._detector_name, self._rig, self._weights)
            self.joints |= self.detector.joints
        return self.detector

    def _among(
        self,
        camera: Camera | None,
        sightings: Sightings,
        frame: Frame,
        predictions: list[Prediction],
        floor: float | None,
    ) -> list[Person]:
        if ((sightings.view < 0) | (sightings.view >= len(self._rig))).any():
            raise KinevoxError(
                f"Frame {frame.number} has sightings in a view that the rig lacks. Count the views "
                f"from 0 to {len(self._rig) - 1}, in the rig's order."
            )
        if frame.sightings is None:
            sightings = with_colours(sightings, frame.images)
        self.sightings = sightings
        self.joints |= sightings.confidence.any(0)
        stage = self._stage
        if camera:
            stage, sightings = (
                stage.seen_by(Rig((camera,))),
                heatmaps_of(sightings, camera, self._rig),
            )
        return stage.find(sightings, predictions, floor=floor, absent=frame.absent)


def _in_image(person: Prediction, camera: Camera | None, rig: Rig) -> Prediction:
    """Moved to where the rig's lone camera, which the detector has, sees them as `camera` does."""
    if camera is None:
        return person
    [own] = rig.cameras
    to_own = own.rotation.T @ np.linalg.solve(own.matrix, camera.matrix) @ camera.rotation
    return replace(person, joints=own.centre + (person.joints - camera.centre) @ to_own.T)


def heatmaps_of(sightings: Sightings, camera: Camera, rig: Rig) -> Sightings:
    """With any heatmaps as `camera`'s, which the detector took for those of the rig's lone one."""
    if sightings.heatmaps is None:
        return sightings
    crop, rows = np.linalg.solve(rig.cameras[0].matrix, camera.matrix), sightings.heatmaps.copy()
    for index, row in enumerate(rows):
        pose = {"rotation": camera.rotation, "translation": camera.translation}
        cells = replace(row.camera, matrix=row.camera.matrix @ crop, **pose)
        rows[index] = replace(row, camera=cells, root_depth=crop[1, 1] * row.root_depth)
    return replace(sightings, heatmaps=rows)


def absent_views(frame: Frame, rig: Rig) -> frozenset[int]:
    """The views with no image, once the others are known to fit their cameras."""
    if len(frame.images) != len(rig):
        raise KinevoxError(
            f"Frame {frame.number} has {len(frame.images)} images for {len(rig)} cameras. Give "
            "one for each camera, in the rig's order, or None for a missing one."
        )
    for camera, image in zip(rig.cameras, frame.images, strict=True):
        shape = (*camera.size[::-1], 3)
        if image is not None and (image.shape, image.dtype) != (shape, np.uint8):
            raise KinevoxError(
                f"In frame {frame.number}, the image of camera {camera.name} is {image.dtype} "
                f"{image.shape}. Give RGB as uint8 {shape}, the size that it was calibrated at."
            )
    return frozenset(view for view, image in enumerate(frame.images) if image is None)
