"""Hands with known truth."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from kinevox.body.model import segment_indices
from kinevox.core.hand import HAND_POINTS
from kinevox.core.skeleton import WRISTS
from kinevox.hands.model import BONE_HEADS, BONE_TAILS, DIRECTIONS, PALM, REST_OFFSETS


def hand_points(offsets, palm, bones):
    """Forward kinematics, from the fields of a `HandPose`: (T, 21, 3) from the wrist."""
    orientations = {-1: Rotation.from_quat(palm)}
    points = np.zeros((len(palm), HAND_POINTS, 3))
    points[:, PALM] = offsets[PALM] @ orientations[-1].as_matrix().mT
    for bone, (head, tail) in enumerate(zip(BONE_HEADS, BONE_TAILS, strict=True)):
        parent = bone - 1 if bone % 3 else -1
        orientations[bone] = orientations[parent] * Rotation.from_quat(bones[:, bone])
        points[:, tail] = points[:, head] + orientations[bone].apply(offsets[tail])
    return points


def curls(time, side, seed=0):
    """(T, 15, 4): fingers that bend towards the palm and open again, each at its own pace."""
    rates, phases = np.random.default_rng(seed).uniform([[2], [0]], [[5], [7]], (2, 5)).repeat(3, 1)
    most = np.r_[[0.6] * 3, [1.1, 1.3, 0.9] * 4]
    angles = most / 2 * (1 + np.sin(rates * time[:, None] + phases))
    axes = np.cross(DIRECTIONS, [0, 1 if side else -1, 0])
    turns = Rotation.from_rotvec((angles[..., None] * axes).reshape(-1, 3))
    return turns.as_quat().reshape(len(time), -1, 4)


def with_hands(result, size=1.0):
    """A result that has `rotations`, with moving fingers on each hand segment."""
    hands = [
        hand_points(size * REST_OFFSETS[side], result.rotations[:, hand], curls(result.time, side))
        for side, hand in enumerate(segment_indices("hand"))
    ]
    hands = np.stack(hands, 1) + result.joints[:, WRISTS, None]
    return replace(result, hands=hands.astype(np.float32))
