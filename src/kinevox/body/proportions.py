"""A person's proportions from their 3D joints, by robust linear least squares.

Joints may be NaN. A proportion that no joint shows follows the others.
"""

import numpy as np

from kinevox.body.kinematics import from_pelvis
from kinevox.body.model import PATHS, PROPORTION_SIGMAS, shape_basis
from kinevox.core.arrays import Floats, unit
from kinevox.core.skeleton import BONES, JOINTS, SEGMENTS, bone_lengths

_ITERATIONS = 6
# The Cauchy loss's scale is this many median residuals, and at least about a joint's rounding.
_OUTLIER, _LEAST_SCALE_M = 3.0, 1e-4
# Joints count as at least this exact, so the prior only decides what they leave open.
_NOISE_M = 0.002
_SIZE_SIGMA = 1.0  # as a share of an average adult's


def keypoints(rotations: Floats, vectors: Floats) -> Floats:
    """(..., 23, 3) from the mid-hip, as `from_pelvis`."""
    return from_pelvis(rotations, vectors)[..., SEGMENTS : SEGMENTS + JOINTS, :]


def proportions_by_rotations(joints: Floats, rotations: Floats) -> Floats:
    """Of joints (T, 23, 3) from the mid-hip, on segments with these rotations (T, 21, 3, 3)."""
    return _solve(np.stack([keypoints(rotations, part) for part in shape_basis()], -1), joints)


def proportions_by_lengths(joints: Floats) -> Floats:
    """Of joints (T, 23, 3) alone, whose bones are taken to be as long as in neutral standing."""
    parts = (PATHS @ shape_basis())[:, SEGMENTS:]
    bones = parts[:, BONES[:, 0]] - parts[:, BONES[:, 1]]
    design = np.vecdot(bones, unit(bones.sum(0))).T[:, None]
    return _solve(np.tile(design, (len(joints), 1, 1, 1)), bone_lengths(joints)[..., None])


def _solve(design: Floats, observed: Floats) -> Floats:
    """Vectors (T, K, D) are the `design` (T, K, D, proportions) times the proportions."""
    known = np.isfinite(observed).all(-1)
    design, observed = design[known], observed[known]
    variances = np.square(list(PROPORTION_SIGMAS.values()))
    prior, proportions = np.linalg.inv(np.diag(variances) + _SIZE_SIGMA**2), np.ones(len(variances))
    for _ in range(_ITERATIONS):
        residual = observed - design @ proportions
        squared = np.vecdot(residual, residual)
        variance = _OUTLIER**2 * np.median(squared) + _LEAST_SCALE_M**2
        weighted = design / (variance + squared)[:, None, None]
        weighted *= max(variance / _NOISE_M**2, 1)
        information = prior + np.tensordot(weighted, design, ((0, 1), (0, 1)))
        gradient = prior @ (1 - proportions) + np.tensordot(residual, weighted, 2)
        proportions = proportions + np.linalg.solve(information, gradient)
    return proportions
