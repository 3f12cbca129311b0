"""One camera's lifted poses for the rig check, before the world's unit or its up is known."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from kinevox.calibration.sampling import Sample, view_sightings
from kinevox.calibration.world.levelling import levelled
from kinevox.core.arrays import Floats, Ints, Mask
from kinevox.core.camera import Camera
from kinevox.core.skeleton import BODY, COCO_JOINTS
from kinevox.geometry.lifting import DepthModel, lift_view
from kinevox.geometry.two_view import MIN_SHARED_JOINTS, ViewPoses, masked_mean

# A keypoint less confident than this says more about the detector than about the cameras.
_CONFIDENT = 0.3
# A joint's depth is this many times less certain than its place across its ray.
_DEPTH_SIGMA = 1 / 0.14
_PIECE_FRAMES = 200  # lifted at once; the depth network takes 10 kB for a sighting
# Of a frame's poses. A sample tells as much of the cameras, and every pair would cost its square.
MOST_PROBES = 16


@dataclass(frozen=True, eq=False)
class LiftedView:
    """One camera's sightings over many frames, sorted by frame."""

    camera: Camera
    frame: Ints  # (S,)
    keypoints: Floats  # (S, 17, 2)
    seen: Mask  # (S, 17)
    ranges: Floats  # (S, 17) metres, for an average adult

    @classmethod
    def of(
        cls,
        camera: Camera,
        up: Floats,
        sample: Sample,
        view: int,
        frames: Sequence[int],
        model: DepthModel,
    ) -> Self:
        """`up` (3,), on the camera's axes, need only be rough. `frames` ascend."""
        level = levelled(camera, up)
        starts = range(0, len(frames) or 1, _PIECE_FRAMES)
        parts = [
            _lift(level, sample, view, frames[at : at + _PIECE_FRAMES], model) for at in starts
        ]
        return cls(camera, *map(np.concatenate, zip(*parts, strict=True)))

    @cached_property
    def directions(self) -> Floats:
        """(S, 17, 3)."""
        return self.camera.directions(self.keypoints)

    @cached_property
    def poses(self) -> ViewPoses:
        """With a lateral variance of 1 for two views, so that a chi-squared is in square metres."""
        lateral, depth = (np.full(self.seen.shape, sigma) for sigma in (np.sqrt(0.5), _DEPTH_SIGMA))
        points = self.directions * self.ranges[..., None]
        return ViewPoses(self.camera.centre, self.frame, points, self.seen, lateral, depth)

    @cached_property
    def centroids(self) -> Floats:
        """(S, 3): metres from the camera to each pose's centroid, on the world's axes."""
        return masked_mean(self.poses.points, self.seen)

    @cached_property
    def probes(self) -> Ints:
        """The rows, or in a crowd an even sample of each frame's."""
        first, stop = (self.frame.searchsorted(self.frame, side) for side in ("left", "right"))
        rank = np.arange(len(self.frame)) - first
        return np.flatnonzero(rank * MOST_PROBES % (stop - first) < MOST_PROBES)

    def rotated(self, rotation: Floats) -> Self:
        """Had the camera that rotation (3, 3), in the same place."""
        translation = -rotation @ self.camera.centre
        return self.filmed_by(replace(self.camera, rotation=rotation, translation=translation))

    def filmed_by(self, camera: Camera) -> Self:
        zoom = camera.matrix[0, 0] / self.camera.matrix[0, 0]
        return replace(self, camera=camera, ranges=zoom * self.ranges)


def _lift(
    camera: Camera, sample: Sample, view: int, frames: Sequence[int], model: DepthModel
) -> tuple[Ints, Floats, Mask, Floats]:
    """The arrays of `LiftedView`."""
    frame, own = view_sightings(sample, view, frames)
    seen = (own.confidence[:, :COCO_JOINTS] >= _CONFIDENT) & np.isin(np.arange(COCO_JOINTS), BODY)
    rows = seen.sum(1) >= MIN_SHARED_JOINTS
    own, seen = own[rows], seen[rows]
    ranges = np.zeros(seen.shape)
    if len(own):
        ranges = lift_view(own, camera, model).ranges[:, :COCO_JOINTS].copy()
    keypoints = np.where(seen[..., None], own.keypoints[:, :COCO_JOINTS], camera.matrix[:2, 2])
    return frame[rows], keypoints, seen, ranges
