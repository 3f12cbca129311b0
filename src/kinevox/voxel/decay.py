"""Depth-wise Projection Decay (FasterVoxelPose+, eq. 1): where along its ray a keypoint counts."""

from dataclasses import dataclass

import numpy as np

from kinevox.core.arrays import Floats, Ints
from kinevox.core.preset import Decay
from kinevox.core.rig import Rig
from kinevox.voxel.rays import Rays

# A ray's tail fades this many times more slowly than its core.
TAIL_WIDTH = 5.0
# A ray's sigma across, and its least along: the narrowest that never falls between voxels.
_NARROWEST_VOXELS = 0.75
# A ray that may miss its joint by this much counts half.
_HALF_WEIGHT_MISS_M = 0.05


@dataclass(frozen=True, eq=False)
class DecayedRays:
    """Keypoints as Gaussian heatmaps, each faded around a depth. Rows are sorted by view."""

    view: Ints  # (S,)
    origin: Floats  # (S, 3)
    direction: Floats  # (S, K, 3) unit
    width: Floats  # (S,) the heatmap's sigma, as the tangent of an angle
    weight: Floats  # (S, K) the heatmap's peak
    axis: Floats  # (S, K, 3) unit: depth is measured along it
    depth: Floats  # (S, K)
    sigma: Floats  # (S, K) infinite for no decay
    tail: float


def decay_rays(
    rays: Rays,
    rig: Rig,
    decay: Decay,
    joints: Ints | slice,
    *,
    root_range: Floats,
    range_sigma: Floats,
    size: float,
    voxel_m: float,
) -> DecayedRays:
    """Fade some joints' rays, for roots at ranges (S,) that are known to `range_sigma` metres."""
    direction = np.ascontiguousarray(rays.direction[:, joints])
    weight = rays.confidence[:, joints]
    if decay.mode == "joint":
        weight = (1 + weight) / 2 / (1 + (rays.miss_sigma[:, joints] / _HALF_WEIGHT_MISS_M) ** 2)
        centre = direction * (root_range[:, None] + size * rays.depth[:, joints])[..., None]
        sigma = np.hypot(size * rays.depth_sigma[:, joints], range_sigma[:, None])
        sigma = np.maximum(sigma, _NARROWEST_VOXELS * voxel_m)
    else:
        centre = (rays.root_direction * root_range[:, None])[:, None]
        sigma = np.full(weight.shape, decay.sigma_m if decay.mode == "root" else np.inf)
    axis = direction
    if not decay.along_ray:
        forward = np.array([camera.rotation[2] for camera in rig.cameras])
        axis = np.repeat(forward[rays.view, None], direction.shape[1], axis=1)
    return DecayedRays(
        view=rays.view,
        origin=rays.origin,
        direction=direction,
        width=_NARROWEST_VOXELS * voxel_m / root_range,
        weight=np.ascontiguousarray(weight),
        axis=axis,
        depth=np.ascontiguousarray((centre * axis).sum(-1)),
        sigma=np.ascontiguousarray(sigma),
        tail=decay.tail,
    )
