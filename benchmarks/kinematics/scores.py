"""A result's kinematics against the truth, as OpenCap Monocular's validation measures them."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from kinevox.core.skeleton import (
    ANKLES,
    BODY,
    HIPS,
    KNEES,
    SEGMENT_NAMES,
    root,
)

LIMBS = BODY[1:]
SIDES = ("left", "right")
# Each joint's parent and child, and how many of its flexion, side bend and twist are scored.
ANGLES = {
    "pelvis": (None, "pelvis", 3),
    "trunk": ("pelvis", "thorax", 3),
    **{f"{side}_hip": ("pelvis", f"{side}_thigh", 3) for side in SIDES},
    **{f"{side}_knee": (f"{side}_thigh", f"{side}_shank", 1) for side in SIDES},
    **{f"{side}_ankle": (f"{side}_shank", f"{side}_foot", 1) for side in SIDES},
}
RESTING_M_S = 0.1


@dataclass(frozen=True)
class Kinematics:
    """One person, upright."""

    frame: np.ndarray  # (T,)
    joints: np.ndarray  # (T, 23, 3)
    rotations: np.ndarray  # (T, 21, 3, 3)

    @classmethod
    def of(cls, result):
        """Of its longest track."""
        own, upright = (
            result.track == np.bincount(result.track).argmax(),
            result.metadata.rig.to_upright,
        )
        joints = result.joints[own] @ upright[:3, :3].T + upright[:3, 3]
        return cls(result.frame[own], joints, upright[:3, :3] @ matrices(result.rotations[own]))

    def at(self, frames):
        rows = np.searchsorted(self.frame, frames)
        return Kinematics(frames, self.joints[rows], self.rotations[rows])

    def angles(self, joint):
        """(T, 1 or 3) degrees. Flexion is positive at a knee, and negative at a hip or ankle."""
        parent, child, count = ANGLES[joint]
        own = self.rotations[:, SEGMENT_NAMES.index(child)]
        own = self.rotations[:, SEGMENT_NAMES.index(parent)].mT @ own if parent else own
        return Rotation.from_matrix(own).as_euler("YXZ", degrees=True)[:, :count]


def matrices(quaternions):
    flat = Rotation.from_quat(quaternions.reshape(-1, 4)).as_matrix()
    return flat.reshape(*quaternions.shape[:-1], 3, 3)


def knee_flexion(joints):
    """(T, 2) degrees, from the joints' centres."""
    thigh, shank = joints[:, KNEES] - joints[:, HIPS], joints[:, ANKLES] - joints[:, KNEES]
    sine = np.linalg.norm(np.cross(thigh, shank), axis=-1)
    return np.degrees(np.arctan2(sine, np.vecdot(thigh, shank)))


def aligned(found, true):
    """With one heading and one scale fitted to the whole take. The vertical is not fitted."""
    own, real = ((k.joints - root(k.joints)[:, None])[:, LIMBS] for k in (found, true))
    heading = np.angle(np.vdot(own[..., :2] @ [1, 1j], real[..., :2] @ [1, 1j]))
    rotation = Rotation.from_rotvec([0, 0, heading]).as_matrix()
    scale = (own @ rotation.T * real).sum() / (own * own).sum()
    return Kinematics(found.frame, scale * found.joints @ rotation.T, rotation @ found.rotations)


def score(found, true, fps):
    frames = np.intersect1d(found.frame, true.frame)
    found, true = aligned(found.at(frames), true.at(frames)), true.at(frames)
    gaps = (found.joints - true.joints)[:, LIMBS]
    path = root(found.joints - true.joints)
    speed, true_speed = (
        fps * np.linalg.norm(np.diff(k.joints[:, ANKLES, :2], axis=0), axis=-1)
        for k in (found, true)
    )
    resting = (true_speed < RESTING_M_S) & (np.diff(frames) == 1)[:, None]
    angles = np.hstack([found.angles(joint) - true.angles(joint) for joint in ANGLES])
    return {
        "Joints, mm": 1000 * np.linalg.norm(gaps - path[:, None], axis=-1).mean(),
        "Travel, mm": 1000 * np.linalg.norm(path - path.mean(0), axis=-1).mean(),
        "Knee, degrees": np.abs(knee_flexion(found.joints) - knee_flexion(true.joints)).mean(),
        "16 angles, degrees": np.abs((angles + 180) % 360 - 180).mean(),
        "Sliding, mm/s": 1000 * max((speed - true_speed)[resting].sum() / max(resting.sum(), 1), 0),
    }
