"""Drives the mesh by the body model's segments, about its anatomical joint centres."""

import numpy as np
from scipy.spatial.transform import Rotation

from kinevox.core.arrays import Floats
from kinevox.core.skeleton import HIPS, JOINT_NAMES, JOINTS, SEGMENT_NAMES, SHOULDERS, root
from kinevox.training.rendering.mesh import SEGMENTS, body_mesh
from kinevox.training.rendering.posing import CARRIER, Posed

# From the mesh's axes at rest, where it faces -Y, to the model's.
_TO_MODEL = np.array([[0.0, -1, 0], [1, 0, 0], [0, 0, 1]])
# From an animator's pivots to where a gait laboratory has the centres under the same skin: the hip
# by Harrington's regression from the pelvis's landmarks, and the shoulder 4 cm below the acromion.
_TO_LABORATORY_M = np.zeros((JOINTS, 3))
_TO_LABORATORY_M[HIPS], _TO_LABORATORY_M[SHOULDERS] = (0.028, 0, 0), (0, 0, 0.022)
# Where the chest, the neck and the head rotate, from the mid-hip on the model's axes.
_SPINE_M = {"chest": (-0.055, 0, 0.17), "neck": (-0.028, 0, 0.57), "head": (0.007, 0, 0.675)}
# Each part of the mesh: its parent, the model's segment, and a limb's joints at either end.
_TRUNK = {
    "pelvis": ("pelvis", "pelvis"),
    "chest": ("pelvis", "thorax"),
    "neck": ("chest", "neck"),
    "head": ("neck", "head"),
}
_LIMBS = {
    "upper_arm": ("chest", "upper_arm", "shoulder", "elbow"),
    "forearm": ("upper_arm", "forearm", "elbow", "wrist"),
    "thigh": ("pelvis", "thigh", "hip", "knee"),
    "shin": ("thigh", "shank", "knee", "ankle"),
    "foot": ("shin", "foot", "ankle", None),
}


def rig_body(shape: Floats, rotations: Floats) -> Posed:
    """One blend (bodies,) in each frame of rotations (T, 21, 3, 3), with its mid-hip at the origin.

    The joints are its anatomical centres.
    """
    rest = np.tensordot(shape, body_mesh().centres, 1) + _TO_LABORATORY_M @ _TO_MODEL
    centres = dict(zip(JOINT_NAMES, rest @ _TO_MODEL.T, strict=True))
    middle = _TO_MODEL @ root(rest)
    linear: dict[str, Floats] = {}
    shifts: dict[str, Floats] = {}
    straightened: Floats
    for name in SEGMENTS:
        if name in _TRUNK:
            (parent, segment), straightened = _TRUNK[name], np.eye(3)
            pivot = middle + _SPINE_M.get(name, 0)
        else:
            part, letter = name.split(".")
            side = "left" if letter == "L" else "right"
            parent, segment, start, end = _LIMBS[part]
            parent = parent if parent in _TRUNK else f"{parent}.{letter}"
            segment, pivot = f"{side}_{segment}", centres[f"{side}_{start}"]
            straightened = _straightened(centres, side, start, end)
        linear[name] = rotations[:, SEGMENT_NAMES.index(segment)] @ straightened
        place = linear[parent] @ pivot + shifts[parent] if name != parent else 0
        shifts[name] = place - linear[name] @ pivot
    turn = np.stack(list(linear.values()), 1) @ _TO_MODEL
    shift = np.stack(list(shifts.values()), 1)
    joints = np.matvec(turn[:, CARRIER], rest) + shift[:, CARRIER]
    return Posed(joints, np.concatenate([turn, shift[..., None]], -1))


def _straightened(centres: dict[str, Floats], side: str, start: str, end: str | None) -> Floats:
    """The rotation from a limb at rest to neutral standing. The feet are already flat."""
    if end is None:
        return np.eye(3)
    hinge = np.array([0.0, 1, 0])
    if end in ("elbow", "wrist"):  # the arm is bent at rest, which shows its elbow's axis
        shoulder, elbow, wrist = (centres[f"{side}_{n}"] for n in ("shoulder", "elbow", "wrist"))
        hinge = np.cross(wrist - elbow, elbow - shoulder)
    along = centres[f"{side}_{end}"] - centres[f"{side}_{start}"]
    wanted = [[0, 0, -1], [0, 1, 0]]
    return Rotation.align_vectors(wanted, [along, hinge], [np.inf, 1])[0].as_matrix()
