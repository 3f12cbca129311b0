"""Depth-wise Projection Decay (FasterVoxelPose+, eq. 1): where along its ray a keypoint counts."""

from dataclasses import dataclass

import numpy as np

from kinevox.core.arrays import Floats, Ints, Objects
from kinevox.core.jit import kernel
from kinevox.core.preset import Decay
from kinevox.core.rig import Rig
from kinevox.geometry.rays import Rays
from kinevox.geometry.robust import cauchy_weight

# A ray's tail fades this many times more slowly than its core.
TAIL_WIDTH = 5.0
# A ray's sigma across, and its least along: the narrowest that never falls between voxels.
_NARROWEST_VOXELS = 0.75
# A ray with this standard deviation across it counts half.
_HALF_WEIGHT_M = 0.05
# exp(-x * x / 2), looked up by x * x. The last entry stands for everything beyond.
_STEPS_PER_UNIT = 256
_SQUARES = (np.arange(20 * _STEPS_PER_UNIT) + 0.5) / _STEPS_PER_UNIT
_BELL = np.append(np.exp(-_SQUARES / 2), 0).astype(np.float32)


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
    along_ray: bool
    joints: Ints | slice  # which of the 23 the K are
    heatmaps: Objects | None  # (S,) the backbone's, which take the Gaussians' place


@kernel
def bell(squared: float) -> float:
    """exp(-squared / 2)."""
    return _BELL[np.uint32(min(abs(squared) * _STEPS_PER_UNIT, len(_BELL) - 1.0))]


@kernel
def fade(squared: float, tail: float) -> float:
    """Eq. 1's factor, at that square of sigmas from the estimated depth."""
    return (1 - tail) * bell(squared) + tail * bell(squared * TAIL_WIDTH**-2)


def decay_rays(
    rays: Rays,
    rig: Rig,
    decay: Decay,
    joints: Ints | slice,
    range_sigma: Floats,
    voxel_m: float,
) -> DecayedRays:
    """Fade some joints' rays, for roots whose ranges are known to `range_sigma` (S,) metres."""
    root_range = rays.root_range
    direction = np.ascontiguousarray(rays.direction[:, joints])
    weight = rays.confidence[:, joints]
    if decay.mode == "joint":
        precision = cauchy_weight(rays.lateral_sigma[:, joints] ** 2, _HALF_WEIGHT_M)
        weight = (1 + weight) / 2 * precision
        centre = direction * (root_range[:, None] + rays.depth[:, joints])[..., None]
        sigma = np.hypot(rays.depth_sigma[:, joints], range_sigma[:, None])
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
        along_ray=decay.along_ray,
        joints=joints,
        heatmaps=rays.heatmaps,
    )
