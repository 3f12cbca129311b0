"""People who are known in 3D, labelled in a calibrated camera's images by projection."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from kinevox.core.arrays import Floats, Image, Ints, Mask, unit
from kinevox.core.camera import Camera
from kinevox.core.labelled import LabelledImage
from kinevox.core.skeleton import JOINT_NAMES
from kinevox.datasets.dataset import LazyImages
from kinevox.datasets.labels import boxes_around, to_skeleton

_MIN_JOINTS = 3  # in view, for a person to count as in the image
# Far off axis a distortion model folds back. Unprojecting the pixel then gives another ray.
_ROUND_TRIP_RAD = 0.005


@dataclass(frozen=True, eq=False)
class LabelledTake:
    """A row is one person in one frame, sorted by frame. Several cameras share one take."""

    frame: Ints  # (N,)
    points: Floats  # (N, K, 3) metres in the world; NaN if unknown
    names: Sequence[str]  # (K,) Points that are not our joints still widen the boxes.
    reliable: Mask | None = None  # (N, K) the points that are good enough for labels, if not all
    action: str = ""

    def frames_seen(self, camera: Camera | None) -> Ints:
        """The frames in which that camera, or else any, has a labelled person in view."""
        in_view = camera.sees(self.points) if camera else np.isfinite(self.points).all(-1)
        seen = in_view & np.isin(self.names, JOINT_NAMES)
        if self.reliable is not None:
            seen &= self.reliable
        return np.unique(self.frame[seen.sum(1) >= _MIN_JOINTS])


@dataclass(frozen=True, eq=False)
class ProjectedView(LazyImages):
    """Some frames of a take, from one camera."""

    take: LabelledTake
    camera: Camera
    frames: Ints
    read: Callable[[int], Image]  # by frame
    moving: Mapping[int, Camera] = field(default_factory=dict)  # by frame, in place of `camera`

    def __len__(self) -> int:
        return len(self.frames)

    def image(self, index: int) -> LabelledImage:
        take, frame = self.take, int(self.frames[index])
        camera = self.moving.get(frame, self.camera)
        rows = np.arange(*np.searchsorted(take.frame, [frame, frame + 1]))
        rows = rows[camera.sees(take.points[rows]).sum(1) >= _MIN_JOINTS]
        points = take.points[rows].astype(float)
        pixels = _pixels(camera, points)
        local = points @ camera.rotation.T + camera.translation
        reliable = True if take.reliable is None else take.reliable[rows, :, None]
        return LabelledImage(
            partial(self.read, frame),
            to_skeleton(np.where(reliable, pixels, np.nan), take.names),
            boxes_around(pixels).clip(0, np.tile(camera.size, 2), dtype=np.float32),
            to_skeleton(np.where(reliable, local, np.nan), take.names),
            camera.matrix.copy(),
            take.action,
        )


def _pixels(camera: Camera, points: Floats) -> Floats:
    """NaN where the distortion model fails, and more than an image's width outside the image."""
    pixels = camera.project(points)
    size = np.array(camera.size)
    near = (np.abs(pixels - size / 2) < 1.5 * size).all(-1)
    error = camera.directions(pixels[near]) - unit(points[near] - camera.centre)
    near[near] = np.linalg.norm(error, axis=-1) < _ROUND_TRIP_RAD
    return np.where(near[..., None], pixels, np.nan)
