"""Fits the model to 3D joints, with the same solver and terms that fit it to cameras."""

from dataclasses import replace

import numpy as np

from kinevox.body import terms
from kinevox.body.gauss_newton import Iteration
from kinevox.body.kinematics import Motion, angles_of
from kinevox.body.model import CONTACT_NAMES, HIGHEST, LOWEST, shape_basis
from kinevox.body.normal_equations import FITTED
from kinevox.body.prior import Prior
from kinevox.body.proportions import keypoints
from kinevox.core.anatomy import across, body_axes, neck
from kinevox.core.arrays import Floats
from kinevox.core.skeleton import FACE, FEET, HIPS, JOINTS

# How closely a joint's centre is followed, and a landmark, which each detector puts elsewhere.
_CENTRE_M, _LANDMARK_M = 0.005, 0.017
# The prior on each coordinate is this share of its range, and that on the pelvis is an angle.
_RANGE_SHARE, _PELVIS_SIGMA = 0.15, np.radians(15)
# The joints are what is wanted, so the robust loss is too wide to drop any as an outlier.
_SLACK = 100.0
# They are followed loosely at first, or Gauss-Newton would overshoot into a local minimum.
_LOOSENESS = np.repeat([10, 4, 2, 1], 3)


def fit_to_joints(
    joints: Floats, time: Floats, proportions: Floats, guess: Floats, cutoff_hz: float
) -> Floats:
    """The rotations (T, 21, 3, 3) that carry an adult's keypoints to `joints` (T, 23, 3).

    Those are from the mid-hip, and NaN where unknown. What they leave open stays near the joint
    angles of the rotations `guess`, or near neutral standing where these are NaN.
    """
    count, seen = len(joints), np.isfinite(joints).all(-1, keepdims=True)
    vectors = np.tensordot(proportions, shape_basis(), 1)
    level = np.broadcast_to(np.eye(3), (count, 3, 3))
    angles = angles_of(np.where(np.isfinite(guess), guess, np.eye(3)))
    posed = keypoints(Motion(np.zeros((count, 3)), level, angles).rotations(), vectors)
    sigma = np.full((JOINTS, 3), _CENTRE_M)
    sigma[[*FACE, *FEET]] = _LANDMARK_M
    prior = Prior(
        axes=level,
        keypoints=np.where(seen, joints, 0),
        keypoint_sigma=np.where(seen, sigma, np.inf),
        widening=np.ones((count, 1, 1)),
        orientation=_torso_axes(joints) @ _torso_axes(posed).mT,
        orientation_sigma=np.full((count, 3), _PELVIS_SIGMA),
        angles=angles,
        angle_sigma=np.broadcast_to(_RANGE_SHARE * (HIGHEST - LOWEST), angles.shape),
        up=level[:, 2],
        up_sigma=np.ones((count, 3)),
        contact=np.zeros((count, len(CONTACT_NAMES))),
    )
    # In mid-range no limb is straight, which would be singular, and no pose is far away.
    motion = Motion(np.zeros((count, 3)), prior.orientation, angles.copy())
    motion.angles[:, FITTED] = (LOWEST + HIGHEST)[FITTED] / 2
    for looseness in _LOOSENESS:
        loose = replace(prior, keypoint_sigma=looseness * prior.keypoint_sigma)
        iteration = Iteration(motion, vectors)
        at = iteration.system, motion, iteration.points
        terms.add_prior(*at, loose, 1, _SLACK)
        terms.add_joint_limits(iteration.system, motion)
        if cutoff_hz and count > 2:
            terms.add_smoothness(*at, time, np.ones((count, JOINTS)), cutoff_hz)
        motion = iteration.solved()
    return motion.rotations()


@np.errstate(invalid="ignore", divide="ignore")
def _torso_axes(joints: Floats) -> Floats:
    """(T, 3, 3). They are the world's where the hips and the shoulders span no plane."""
    axes = body_axes(across(joints, HIPS), neck(joints))
    return np.where(np.isfinite(axes).all((1, 2), keepdims=True), axes, np.eye(3))
