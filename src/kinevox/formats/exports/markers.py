"""Joints as the markers of Pose2Sim's OpenSim models."""

from dataclasses import replace

import numpy as np

from kinevox.core.arrays import Floats, unit
from kinevox.core.result import Result
from kinevox.core.skeleton import HIPS, JOINT_NAMES, SHOULDERS


def _marker_name(joint: str) -> str:
    """`left_big_toe` is `LBigToe`."""
    return joint.replace("left", "l").replace("right", "r").title().replace("_", "")


# Each marker lies midway between two joints, which for most are one and the same.
_PAIRS = {
    "Hip": HIPS,
    "Neck": SHOULDERS,
    **{_marker_name(name): np.array([index, index]) for index, name in enumerate(JOINT_NAMES)},
    "CHip": HIPS,  # as the Body25 set has it. Halpe26 and the marker augmentation need `Hip`.
}

# From the big toe to the small one, in lengths from the heel to the big toe, as on those models.
_SMALL_TOE_BACK, _SMALL_TOE_OUT = 0.17, 0.18


def with_small_toes(result: Result) -> Result:
    """Small toes that the input lacks are placed beside the big ones, square to the shank."""
    joints = result.joints.copy()
    for side, outward in (("left", 1), ("right", -1)):
        small, big, heel, ankle, knee = (
            joints[:, JOINT_NAMES.index(f"{side}_{name}")]
            for name in ("small_toe", "big_toe", "heel", "ankle", "knee")
        )
        if np.isnan(small).all():
            foot = big - heel
            with np.errstate(invalid="ignore"):  # a foot of no length has no side, and is a gap
                out = outward * np.cross(unit(knee - ankle), foot)
                out = unit(out) * np.linalg.norm(foot, axis=1, keepdims=True)
            small[:] = big - _SMALL_TOE_BACK * foot + _SMALL_TOE_OUT * out
    return replace(result, joints=joints)


class Markers:
    """Those whose joints the result has."""

    def __init__(self, result: Result) -> None:
        has = np.asarray(np.isfinite(result.joints).all(-1).any(0))
        self.names = [name for name, pair in _PAIRS.items() if has[pair].all()]
        self.joints = np.array([_PAIRS[name] for name in self.names], int).reshape(-1, 2)

    def positions(self, poses: Floats) -> Floats:
        """(T, 23, 3) to (T, markers, 3)."""
        return poses[:, self.joints].mean(2)
