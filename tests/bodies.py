"""The body model in known motion, for the tests to film."""

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from kinevox.body.kinematics import Motion, angles_of
from kinevox.body.model import CONTACTS, COORDINATE_NAMES, NEUTRAL
from kinevox.core.skeleton import JOINTS, SEGMENTS

FPS = 30
STRIDE_S = 1.1
# Degrees at each tenth of a normal stride, from heel strike.
_GAIT = {
    "thigh_flexion": [24, 22, 13, 3, -7, -14, -8, 10, 24, 27],
    "shank_flexion": [3, 15, 15, 8, 5, 10, 35, 60, 52, 18],
    "foot_dorsiflexion": [0, -3, 4, 8, 10, 8, -13, -10, 0, 1],
    "toes_extension": [0, 0, 0, 0, 5, 25, 45, 10, 0, 0],
    "upper_arm_flexion": [-18, -16, -9, 0, 7, 10, 7, 0, -9, -16],
    "forearm_flexion": [15, 16, 20, 26, 33, 36, 33, 26, 20, 16],
}


def standing(frames):
    """In neutral, facing +X, with the soles at a height of zero."""
    upright = np.tile(np.eye(3), (frames, 1, 1))
    angles = angles_of(np.tile(np.eye(3), (frames, SEGMENTS, 1, 1)))
    motion = Motion(np.zeros((frames, 3)), upright, angles)
    motion.position[:, 2] -= soles(motion)[..., 2].min(1)
    return motion


def bend(motion, coordinate, degrees):
    motion.angles[:, COORDINATE_NAMES.index(coordinate)] += np.radians(degrees)


def walking(frames, fps=FPS, left_knee=1.0):
    """Along +X and through the origin. `left_knee` scales that knee's flexion."""
    motion, phase = standing(frames), np.arange(frames) / fps / STRIDE_S
    for side, lag in (("left", 0), ("right", 0.5)):
        for name, values in _GAIT.items():
            curve = CubicSpline(np.linspace(0, 1, 11), [*values, values[0]], bc_type="periodic")
            share = left_knee if f"{side}_{name}" == "left_shank_flexion" else 1
            bend(motion, f"{side}_{name}", share * curve(phase + lag))
    # The heel and then the toe of the foot in stance stay put.
    own = soles(motion)
    stance = np.array([0, 1, 1, 2, 3, 3])[np.digitize(phase % 1, [0.2, 0.4, 0.52, 0.7, 0.9])]
    stance[phase % 1 < 0.02] = 3
    steps = -np.diff(own, axis=0)[np.arange(frames - 1), stance[:-1]]
    motion.position[1:, :2] = steps.cumsum(0)[:, :2]
    motion.position[:, :2] -= motion.position[:, :2].mean(0)
    lowest = own[np.arange(frames), stance, 2]
    motion.position[:, 2] -= gaussian_filter1d(lowest, fps / 30, mode="nearest")
    return motion


def squatting(depth):
    """To that share (T,) of a deep squat, on flat feet."""
    motion = standing(len(depth))
    feet = soles(motion)
    for side in ("left", "right"):
        for name, degrees in (
            ("thigh_flexion", 90),
            ("shank_flexion", 100),
            ("foot_dorsiflexion", 32),
        ):
            bend(motion, f"{side}_{name}", degrees * depth)
    motion.orientation[:] = Rotation.from_rotvec(np.outer(depth, [0, 22, 0]), True).as_matrix()
    bend(motion, "lumbar_flexion", 15 * depth)
    motion.position[:] += (feet - soles(motion)).mean(1)
    return motion


def soles(motion):
    return motion.points(NEUTRAL)[:, CONTACTS]


def keypoints(motion):
    return motion.points(NEUTRAL)[:, :JOINTS]


def fitted_degrees(result, coordinate):
    """A result's own, from its rotations."""
    rotations = Rotation.from_quat(result.rotations.reshape(-1, 4)).as_matrix()
    angles = angles_of(rotations.reshape(-1, SEGMENTS, 3, 3))
    return np.degrees(angles[:, COORDINATE_NAMES.index(coordinate)])


def true_degrees(motion, coordinate):
    return np.degrees(motion.angles[:, COORDINATE_NAMES.index(coordinate)])
