"""Joints as the markers of Pose2Sim's OpenSim models."""

import numpy as np

from kinevox.core.arrays import Floats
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
}


class Markers:
    """Those whose joints the result has."""

    def __init__(self, result: Result) -> None:
        has = np.asarray(np.isfinite(result.joints).all(-1).any(0))
        self.names = [name for name, pair in _PAIRS.items() if has[pair].all()]
        self.joints = np.array([_PAIRS[name] for name in self.names], int).reshape(-1, 2)

    def positions(self, poses: Floats) -> Floats:
        """(T, 23, 3) to (T, markers, 3)."""
        return poses[:, self.joints].mean(2)
