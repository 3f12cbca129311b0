"""From a data set's own points to our joints and to boxes."""

from collections.abc import Sequence

import numpy as np

from kinevox.core.arrays import Floats
from kinevox.core.skeleton import JOINT_NAMES

# A body reaches about 0.13 m past its outermost joints, which span up to 1.65 m.
_BOX_MARGIN = 0.08


def limbs(side: str, *joints: str) -> tuple[str, ...]:
    """`left_hip`, `left_knee` and so on, for listing a data set's points."""
    return tuple(f"{side}_{joint}" for joint in joints)


def shared_joints(names: Sequence[str]) -> tuple[int, ...]:
    """Which of our joints are among the points of these names."""
    return tuple(index for index, joint in enumerate(JOINT_NAMES) if joint in names)


def to_skeleton(points: Floats, names: Sequence[str]) -> Floats:
    """Named points (..., K, D) as our joints (..., 23, D), with NaN for those that they lack."""
    joints = np.full((*points.shape[:-2], len(JOINT_NAMES), points.shape[-1]), np.nan, np.float32)
    shared = shared_joints(names)
    joints[..., shared, :] = points[..., [names.index(JOINT_NAMES[i]) for i in shared], :]
    return joints


def boxes_around(pixels: Floats) -> Floats:
    """People's points (..., K, 2), of which some may be NaN, to their boxes (..., 4)."""
    low, high = np.fmin.reduce(pixels, axis=-2), np.fmax.reduce(pixels, axis=-2)
    margin = _BOX_MARGIN * (high - low).max(-1, keepdims=True)
    return np.concatenate([low - margin, high + margin], axis=-1).astype(np.float32)
