"""Robust triangulation: refines a pose off the grid, by least squares on a person's own rays.

The network's pose is the starting point and the prior. It decides which rays are inliers, and
fills in whatever the rays leave open. Outliers are down-weighted by a Geman-McClure loss.
"""

from dataclasses import replace

import numpy as np

from kinevox.core.arrays import Floats, Mask
from kinevox.core.jit import distance, kernel, long_kernel, solve3
from kinevox.core.skeleton import ARMS, JOINTS, LEFT_HIP, LEGS, MIRROR, RIGHT_HIP
from kinevox.geometry.rays import Rays, ray_distance, ray_residual
from kinevox.geometry.robust import geman_mcclure_weight

# A keypoint's error, for an average adult: a part that every keypoint has, and a share of what
# the depth network expects of this one.
_RAY_M = 0.014
_RAY_SHARE = 0.6
# The network's error. Its pose already holds the depths, so they count for less a second time.
_NETWORK_M = 0.06
_DEPTH_SHARE = 3.0
# An error of this many sigmas counts half, which sets the scale of Geman-McClure's loss.
_OUTLIER = 2.5
_LOSS_SCALE = _OUTLIER / (2**0.5 - 1) ** 0.5
_SWEEPS = 8
# The rays' sigmas are scaled to the residuals that they really have. The first sweeps forgive more,
# so that a start a few centimetres off rejects no good ray.
_FIRST_NOISE, _LEAST_NOISE = 2.0, 0.7
_VIEW_SHIFT_M = 0.01
# Limbs are exchanged only where that brings the rays much nearer.
_EXCHANGE_GAIN = 0.6
_FAR_OFF_M = 0.3
_LIMBS = np.array([np.isin(np.arange(JOINTS), limb) for limb in (ARMS[2:], LEGS[2:])])


def uncross(rays: Rays, joints: Floats) -> Rays:
    """Exchange left and right arms or legs in those views that have them the other way round."""
    crossed = _crossed(joints, rays.origin, rays.direction, rays.confidence)
    if crossed is None:
        return rays
    order = np.arange(len(rays))[:, None], np.where(crossed, MIRROR, np.arange(JOINTS))
    names = ("direction", "confidence", "lateral_sigma", "depth", "depth_sigma")
    return replace(rays, **{name: getattr(rays, name)[order] for name in names})


def refine(joints: Floats, rays: Rays, size: float) -> Floats:
    """The refined joints (23, 3)."""
    ray_sigma = size**0.5 * np.hypot(_RAY_M, _RAY_SHARE * rays.lateral_sigma)
    return _refine(
        joints,
        rays.origin,
        rays.direction,
        rays.confidence,
        ray_sigma,
        size * rays.depth,
        size * _DEPTH_SHARE * rays.depth_sigma,
        size * _NETWORK_M,
    )


@kernel
def _crossed(joints: Floats, origin: Floats, direction: Floats, confidence: Floats) -> Mask | None:
    """(S, 23): the rays to exchange, if there are any."""
    crossed = np.zeros(confidence.shape, np.bool_)
    for s in range(len(origin)):
        for limb in _LIMBS:
            as_is = exchanged = 0.0
            for k in range(JOINTS):
                if limb[k]:
                    ray, weight = direction[s, k], confidence[s, k]
                    as_is += weight * min(ray_distance(joints[k], origin[s], ray), _FAR_OFF_M)
                    exchanged += weight * min(
                        ray_distance(joints[MIRROR[k]], origin[s], ray), _FAR_OFF_M
                    )
            if exchanged < _EXCHANGE_GAIN * as_is:
                for k in range(JOINTS):
                    crossed[s, k] |= limb[k]
    return crossed if crossed.any() else None


@kernel
def _pull(system: Floats, axis: Floats, along: float, across: float, target: Floats) -> None:
    """Add to normal equations (3, 4) a pull to `target`, with weights along and across `axis`."""
    for i in range(3):
        for j in range(3):
            weight = (along - across) * axis[i] * axis[j] + across * (i == j)
            system[i, j] += weight
            system[i, 3] += weight * target[j]


@kernel
def _weight(squared_error: float, sigma: float) -> float:
    """The inverse variance, reweighted by Geman-McClure."""
    return geman_mcclure_weight(squared_error, _LOSS_SCALE * sigma) / sigma**2


@long_kernel
def _refine(
    prior: Floats,
    cameras: Floats,
    direction: Floats,
    confidence: Floats,
    ray_sigma: Floats,
    depth: Floats,
    depth_sigma: Floats,
    prior_sigma: float,
) -> Floats:
    """Solves for one joint at a time, sweep after sweep, with the weights of the last."""
    joints = prior.copy()
    system, target, axis = np.zeros((3, 4)), np.zeros(3), np.zeros(3)
    origin, root_range, weight = cameras.copy(), np.zeros(len(cameras)), np.zeros(confidence.shape)
    noise = _FIRST_NOISE
    for sweep in range(_SWEEPS):
        root = (joints[LEFT_HIP] + joints[RIGHT_HIP]) / 2
        for s in range(len(origin)):
            root_range[s] = distance(root, origin[s])
        for k in range(JOINTS):
            system[:] = 0
            _pull(system, axis, prior_sigma**-2, prior_sigma**-2, prior[k])
            for s in range(len(origin)):
                if confidence[s, k] > 0:
                    along, squared = ray_residual(joints[k], origin[s], direction[s, k])
                    expected = root_range[s] + depth[s, k]
                    for i in range(3):
                        target[i] = origin[s, i] + expected * direction[s, k, i]
                    weight[s, k] = confidence[s, k] * _weight(squared, noise * ray_sigma[s, k])
                    deep = min(_weight((along - expected) ** 2, depth_sigma[s, k]), weight[s, k])
                    _pull(system, direction[s, k], deep, weight[s, k], target)
            x, y, z = solve3(system, system[0, 3], system[1, 3], system[2, 3])
            joints[k, 0], joints[k, 1], joints[k, 2] = x, y, z
        measured = _noise(joints, origin, direction, confidence, ray_sigma, noise)
        noise = max(measured, _FIRST_NOISE - 0.5 * (sweep + 1), _LEAST_NOISE)
        _shift_views(joints, cameras, origin, direction, weight)
    return joints


@kernel
def _noise(
    joints: Floats,
    origin: Floats,
    direction: Floats,
    confidence: Floats,
    sigma: Floats,
    last: float,
) -> float:
    """The ratio of this person's residuals to their expected size: distant people are noisier."""
    chi2 = freedom = 6.0  # as if a few joints had been just as expected
    for k in range(JOINTS):
        rays = 0
        for s in range(len(origin)):
            rays += confidence[s, k] > 0
        for s in range(len(origin)):
            if confidence[s, k] > 0 and rays > 1:
                squared = ray_residual(joints[k], origin[s], direction[s, k])[1]
                chi2 += min(confidence[s, k] * squared / sigma[s, k] ** 2, (_OUTLIER * last) ** 2)
                freedom += 2 - 3 / rays
    return np.sqrt(chi2 / freedom)


@kernel
def _shift_views(
    joints: Floats, cameras: Floats, origin: Floats, direction: Floats, weight: Floats
) -> None:
    """A calibration's error moves all of a view's rays alike, and must not pass for outliers."""
    total = np.zeros(3)
    for s in range(len(origin)):
        total[:] = 0
        for k in range(JOINTS):
            along = ray_residual(joints[k], origin[s], direction[s, k])[0]
            for i in range(3):
                total[i] += weight[s, k] * (
                    joints[k, i] - along * direction[s, k, i] - cameras[s, i]
                )
        stiffness = weight[s].sum() + _VIEW_SHIFT_M**-2
        for i in range(3):
            origin[s, i] = cameras[s, i] + total[i] / stiffness
