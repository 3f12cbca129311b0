"""People as one camera sees them, before the world's unit or its up is known."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from kinevox.calibration.sampling import Sample
from kinevox.calibration.world.levelling import levelled
from kinevox.core.arrays import Floats, Ints, Mask
from kinevox.core.camera import Camera
from kinevox.core.rig import Rig
from kinevox.core.sighting import Sightings
from kinevox.core.skeleton import BODY
from kinevox.geometry.lifting import DepthModel, estimate_rays, usable

_JOINTS = 17  # every detector has these
# A keypoint less sure than this says more about the detector than about the cameras.
_SURE = 0.3
SHARED_JOINTS = 6  # fewer agree by chance
_PIECE_FRAMES = 200  # lifted at once; the depth network takes 10 kB for a sighting


@dataclass(frozen=True, eq=False)
class LiftedView:
    """One camera's sightings over many frames, sorted by frame."""

    camera: Camera
    frame: Ints  # (S,)
    keypoints: Floats  # (S, 17, 2)
    sure: Mask  # (S, 17)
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
        rig = Rig((levelled(camera, up),))
        starts = range(0, len(frames) or 1, _PIECE_FRAMES)
        parts = [_read(rig, sample, view, frames[at : at + _PIECE_FRAMES], model) for at in starts]
        return cls(camera, *map(np.concatenate, zip(*parts, strict=True)))

    @cached_property
    def directions(self) -> Floats:
        """(S, 17, 3)."""
        return self.camera.directions(self.keypoints)

    @cached_property
    def middles(self) -> Floats:
        """(S, 3): metres from the camera to each figure, on the world's axes."""
        return confident_mean(self.directions * self.ranges[..., None], self.sure)

    def filmed_by(self, camera: Camera) -> Self:
        zoom = camera.matrix[0, 0] / self.camera.matrix[0, 0]
        return replace(self, camera=camera, ranges=zoom * self.ranges)

    def earlier(self, frames: int, at: Ints) -> "LiftedView":
        """Renumbered that many frames lower, and only those that then fall on the frames `at`."""
        rows = np.isin(self.frame - frames, at)
        kept = (self.frame[rows] - frames, self.keypoints[rows], self.sure[rows], self.ranges[rows])
        return LiftedView(self.camera, *kept)


def _read(
    rig: Rig, sample: Sample, view: int, frames: Sequence[int], model: DepthModel
) -> tuple[Ints, Floats, Mask, Floats]:
    """The arrays of `LiftedView`, through a rig of that view's camera alone."""
    parts = [seen[seen.view == view] for seen in map(sample.__getitem__, frames)]
    own, frame = Sightings.join(parts), np.repeat(frames, [len(part) for part in parts])
    sure = (own.confidence >= _SURE) & np.isin(np.arange(own.confidence.shape[1]), BODY)
    rows = np.intersect1d(usable(own), np.flatnonzero(sure.sum(1) >= SHARED_JOINTS))
    own, sure = replace(own[rows], view=0 * rows), sure[rows, :_JOINTS]
    ranges = np.zeros(sure.shape)
    if len(rows):
        rays = estimate_rays(own, rig, model)
        ranges = rays.root_range[:, None] + rays.depth[:, :_JOINTS]
    keypoints = np.where(sure[..., None], own.keypoints[:, :_JOINTS], rig.cameras[0].matrix[:2, 2])
    return frame[rows], keypoints, sure, ranges


def confident_mean(points: Floats, sure: Mask) -> Floats:
    """(S, K, 3) to (S, 3)."""
    return np.einsum("sk,ski->si", sure / sure.sum(1, keepdims=True), points)
