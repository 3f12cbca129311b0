"""The one skeleton used inside kinevox: COCO-17, then three points on each foot."""

import numpy as np

from kinevox.core.arrays import Floats

JOINT_NAMES = (
    "nose",
    "left_eye",
    "right_eye",
    "left_ear",
    "right_ear",
    "left_shoulder",
    "right_shoulder",
    "left_elbow",
    "right_elbow",
    "left_wrist",
    "right_wrist",
    "left_hip",
    "right_hip",
    "left_knee",
    "right_knee",
    "left_ankle",
    "right_ankle",
    "left_big_toe",
    "left_small_toe",
    "left_heel",
    "right_big_toe",
    "right_small_toe",
    "right_heel",
)
JOINTS = len(JOINT_NAMES)

FACE = np.arange(0, 5)
SHOULDERS = np.array([5, 6])
ARMS = np.arange(5, 11)
HIPS = np.array([11, 12])
LEGS = np.arange(11, 23)
FEET = np.arange(17, 23)
TORSO = np.array([5, 6, 11, 12])
# The joints that every detector has, less the eyes and ears, which add nothing at a distance.
BODY = np.array([0, *range(5, 17)])

# Each joint's twin on the other side of the body.
MIRROR = np.array(
    [0, 2, 1, 4, 3, 6, 5, 8, 7, 10, 9, 12, 11, 14, 13, 16, 15, 20, 21, 22, 17, 18, 19]
)

# Pairs of joints at a nearly constant distance.
BONES = np.array(
    [
        *[(0, 1), (0, 2), (1, 3), (2, 4), (3, 4)],
        *[(5, 6), (5, 11), (6, 12), (11, 12)],
        *[(5, 7), (7, 9), (6, 8), (8, 10)],
        *[(11, 13), (13, 15), (12, 14), (14, 16)],
        *[(15, 17), (17, 18), (15, 19), (17, 19), (16, 20), (20, 21), (16, 22), (20, 22)],
    ]
)

# Shoulder to hip to knee to ankle, on each side, and that chain's length on an average adult.
_SIZE_CHAINS = np.array([(5, 11, 13, 15), (6, 12, 14, 16)])
ADULT_CHAIN_M = 1.35


def root(joints: Floats) -> Floats:
    """The mid-hip: (..., 23, D) to (..., D)."""
    return (joints[..., 11, :] + joints[..., 12, :]) / 2


def bone_lengths(joints: Floats) -> Floats:
    """(..., 23, 3) to (..., len(BONES))."""
    return np.linalg.norm(joints[..., BONES[:, 0], :] - joints[..., BONES[:, 1], :], axis=-1)


def body_size(joints: Floats) -> Floats:
    """Size against an average adult, whatever the pose: (..., 23, 3) metres to (...)."""
    links = joints[..., _SIZE_CHAINS[:, 1:], :] - joints[..., _SIZE_CHAINS[:, :-1], :]
    return np.linalg.norm(links, axis=-1).sum((-1, -2)) / (2 * ADULT_CHAIN_M)
