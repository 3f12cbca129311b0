"""Signed joint angles in the ISB's sequences (Wu et al. 2002 and 2005), with clinical signs.

The ISB's X, Y and Z are the model's X, Z and -Y, so its Z-X-Y is Y-X-Z here. The pelvis has
Baker's (2001) sequence of rotation, obliquity and tilt, which holds for any heading.
"""

import warnings

import numpy as np
from scipy.spatial.transform import Rotation

from kinevox.body.segments import Segments, on_side
from kinevox.core.anatomy import SIDES
from kinevox.core.arrays import Floats, Mask
from kinevox.core.quaternions import composed
from kinevox.core.skeleton import JOINT_NAMES

_HIPS, _SHOULDERS = ("left_hip", "right_hip"), ("left_shoulder", "right_shoulder")
_LEG, _FOOT = ("hip", "knee", "ankle"), ("knee", "ankle", "heel", "big_toe")
# Each angle's segment, its place in the sequence, its sign on the left, and the joints it needs.
_Angle = tuple[str, int, int, tuple[str, ...]]
_CENTRAL: dict[str, _Angle] = {
    "pelvis_tilt": ("pelvis", 2, 1, _HIPS),
    "pelvis_obliquity": ("pelvis", 1, 1, _HIPS),
    "pelvis_rotation": ("pelvis", 0, 1, _HIPS),
    "spine_flexion": ("thorax", 0, 1, _HIPS + _SHOULDERS),
    "spine_bending": ("thorax", 1, 1, _HIPS + _SHOULDERS),
    "spine_rotation": ("thorax", 2, 1, _HIPS + _SHOULDERS),
}
_PAIRED: dict[str, _Angle] = {
    "hip_flexion": ("thigh", 0, -1, (*_HIPS, "knee")),
    "hip_adduction": ("thigh", 1, -1, (*_HIPS, "knee")),
    "hip_rotation": ("thigh", 2, -1, _HIPS + _LEG),
    "knee_flexion": ("shank", 0, 1, _LEG),
    "ankle_dorsiflexion": ("foot", 0, -1, _FOOT),
    "ankle_inversion": ("foot", 1, -1, _FOOT),
    "ankle_rotation": ("foot", 2, -1, _FOOT),
    "shoulder_plane": ("upper_arm", 0, -1, (*_SHOULDERS, "elbow")),
    "shoulder_elevation": ("upper_arm", 1, 1, (*_SHOULDERS, "elbow")),
    "shoulder_rotation": ("upper_arm", 2, -1, (*_SHOULDERS, "elbow", "wrist")),
    "elbow_flexion": ("forearm", 0, -1, ("shoulder", "elbow", "wrist")),
}
# The segment that each is measured against, and the sequence.
_JOINTS = {
    "pelvis": (None, "ZXY"),
    "thorax": ("pelvis", "YXZ"),
    "thigh": ("pelvis", "YXZ"),
    "shank": ("thigh", "YXZ"),
    "foot": ("shank", "YXZ"),
    "upper_arm": ("thorax", "ZXZ"),
    "forearm": ("upper_arm", "YXZ"),
}

_ANGLES = {name: ("left", angle) for name, angle in _CENTRAL.items()} | {
    f"{side}_{name}_isb": (side, angle) for side in SIDES for name, angle in _PAIRED.items()
}
ISB_NAMES = tuple(_ANGLES)


def isb_angles(body: Segments, measured: Mask) -> Floats:
    """Degrees (T, ISB_NAMES), in a world with Z up. NaN where joints (T, 23) are not `measured`."""
    joints = {(side, angle[0]) for side, angle in _ANGLES.values()}
    sequences = {joint: _sequence(body, *joint) for joint in joints}
    columns = []
    for side, (segment, place, sign, needed) in _ANGLES.values():
        known = measured[:, [JOINT_NAMES.index(on_side(name, side)) for name in needed]].all(1)
        columns.append(np.where(known, sign * sequences[side, segment][:, place], np.nan))
    return np.column_stack(columns)


def _sequence(body: Segments, side: str, segment: str) -> Floats:
    """(T, 3) degrees. The right side's are those of its mirror image."""
    parent, order = _JOINTS[segment]
    turns = body.orientations[on_side(segment, side)]
    if parent:
        turns = composed(body.orientations[on_side(parent, side)].inv(), turns)
    if side == "right":
        turns = Rotation.from_quat(turns.as_quat() * [-1, 1, -1, 1])
    with warnings.catch_warnings(action="ignore"):  # in gimbal lock, the angles are still right
        angles = turns.as_euler(order, degrees=True)
    if segment == "pelvis":
        angles[:, 0] = np.unwrap(angles[:, 0], period=360)
    if segment == "upper_arm":
        # Of a hanging arm, only the sum of the first and the last is steady: its axial rotation.
        angles[:, 2] = (angles[:, 0] + angles[:, 2] + 180) % 360 - 180
    return angles
