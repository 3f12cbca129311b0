"""Joints as the markers of Pose2Sim's OpenSim models, and then the body's virtual markers."""

from collections.abc import Sequence

import numpy as np

from kinevox.body.landmarks import LANDMARKS
from kinevox.core.arrays import Floats, Ints, Mask
from kinevox.core.result import Result
from kinevox.core.skeleton import HIPS, JOINT_NAMES, SHOULDERS, TORSO
from kinevox.formats.exports.bodies import upright_bodies
from kinevox.formats.exports.people import upright_joints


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


class Markers:
    """Those whose joints the result has."""

    def __init__(self, result: Result) -> None:
        self._result, known = result, np.asarray(np.isfinite(result.joints).all(-1))
        has = np.asarray(known.any(0))
        self.names = [name for name, pair in _PAIRS.items() if has[pair].all()]
        self.joints = np.array([_PAIRS[name] for name in self.names], int).reshape(-1, 2)
        self.virtual = [
            name for name in LANDMARKS if name not in self.names and _placed(name, known).any()
        ]

    def positions(self, rows: slice | Ints) -> Floats:
        """Of the `names`, in the upright world: (rows, markers, 3)."""
        return upright_joints(self._result, rows)[:, self.joints].mean(2)


def virtual_positions(result: Result, names: Sequence[str]) -> Floats:
    """In the upright world: (N, names, 3), with NaN in a row that lacks their joints."""
    positions = np.full((len(result), len(names), 3), np.nan, np.float32)
    for rows, body in upright_bodies(result) if names else ():
        known = np.asarray(np.isfinite(result.joints[rows]).all(-1))
        for column, name in enumerate(names):
            placed = _placed(name, known)
            positions[rows[placed], column] = LANDMARKS[name].positions(body)[placed]
    return positions


def _placed(landmark: str, known: Mask) -> Mask:
    """(N,), from which joints are known (N, 23)."""
    return np.asarray(
        known[:, [*TORSO, *map(JOINT_NAMES.index, LANDMARKS[landmark].joints)]].all(1)
    )
