"""Puts a body in a skeleton's pose. The body keeps its own proportions, so its joints are exact."""

from dataclasses import dataclass

import numpy as np

from kinevox.core.arrays import Floats, unit
from kinevox.core.skeleton import (
    BIG_TOES,
    EARS,
    HIPS,
    JOINTS,
    LEFT_ANKLE,
    LEFT_EAR,
    LEFT_ELBOW,
    LEFT_HEEL,
    LEFT_HIP,
    LEFT_KNEE,
    LEFT_SHOULDER,
    LEFT_WRIST,
    NOSE,
    RIGHT_ANKLE,
    RIGHT_EAR,
    RIGHT_ELBOW,
    RIGHT_HEEL,
    RIGHT_HIP,
    RIGHT_KNEE,
    RIGHT_SHOULDER,
    RIGHT_WRIST,
    SHOULDERS,
    SMALL_TOES,
    body_size,
    root,
)
from kinevox.training.rendering.mesh import SEGMENTS, body_mesh

# Points beyond the 23 joints.
_PELVIS, _NECK, _EARS, _LEFT_TOES, _RIGHT_TOES = range(JOINTS, JOINTS + 5)
_MIDPOINTS = np.array([HIPS, SHOULDERS, EARS, *np.column_stack([BIG_TOES, SMALL_TOES])])
# For each segment: its parent, the point that it rotates about, the line that it lies along, and
# the line that fixes its twist. A limb has no such line, and swings from its parent.
_LAYOUT = {
    "pelvis": (None, _PELVIS, (_PELVIS, _NECK), (RIGHT_HIP, LEFT_HIP)),
    "chest": ("pelvis", _NECK, (RIGHT_SHOULDER, LEFT_SHOULDER), (_PELVIS, _NECK)),
    "neck": ("chest", _NECK, (_NECK, _EARS), None),
    "head": ("neck", _EARS, (RIGHT_EAR, LEFT_EAR), (_EARS, NOSE)),
    "upper_arm.L": ("chest", LEFT_SHOULDER, (LEFT_SHOULDER, LEFT_ELBOW), None),
    "forearm.L": ("upper_arm.L", LEFT_ELBOW, (LEFT_ELBOW, LEFT_WRIST), None),
    "upper_arm.R": ("chest", RIGHT_SHOULDER, (RIGHT_SHOULDER, RIGHT_ELBOW), None),
    "forearm.R": ("upper_arm.R", RIGHT_ELBOW, (RIGHT_ELBOW, RIGHT_WRIST), None),
    "thigh.L": ("pelvis", LEFT_HIP, (LEFT_HIP, LEFT_KNEE), None),
    "shin.L": ("thigh.L", LEFT_KNEE, (LEFT_KNEE, LEFT_ANKLE), None),
    "foot.L": ("shin.L", LEFT_ANKLE, (LEFT_HEEL, _LEFT_TOES), (LEFT_HEEL, LEFT_ANKLE)),
    "thigh.R": ("pelvis", RIGHT_HIP, (RIGHT_HIP, RIGHT_KNEE), None),
    "shin.R": ("thigh.R", RIGHT_KNEE, (RIGHT_KNEE, RIGHT_ANKLE), None),
    "foot.R": ("shin.R", RIGHT_ANKLE, (RIGHT_HEEL, _RIGHT_TOES), (RIGHT_HEEL, RIGHT_ANKLE)),
}
# The segment that carries each joint.
CARRIER = np.array([*[3] * 5, 1, 1, 4, 6, 5, 7, 0, 0, 8, 11, 9, 12, *[10] * 3, *[13] * 3])


@dataclass(frozen=True, eq=False)
class Posed:
    """Bodies in the world."""

    joints: Floats  # (P, 23, 3)
    transforms: Floats  # (P, segments, 3, 4) from the body at rest


def pose_bodies(shapes: Floats, skeletons: Floats) -> Posed:
    """Blends (P, bodies) of the mesh's bodies, with the size, place and angles of (P, 23, 3)."""
    rest = _with_midpoints(np.tensordot(shapes, body_mesh().joints, 1))
    wanted = _with_midpoints(skeletons)
    rotations: dict[str | None, Floats] = {}
    shifts: dict[str | None, Floats] = {}
    for name in SEGMENTS:
        parent, pivot, along, across = _LAYOUT[name]
        if across:
            before, after = (_axes(_line(p, along), _line(p, across)) for p in (rest, wanted))
            rotations[name] = after @ before.mT
        else:
            carried = np.matvec(rotations[parent], _line(rest, along))
            rotations[name] = _swing(carried, _line(wanted, along)) @ rotations[parent]
        place = np.matvec(rotations[parent], rest[:, pivot]) + shifts[parent] if parent else 0
        shifts[name] = place - np.matvec(rotations[name], rest[:, pivot])
    linear, shift = (np.stack(list(part.values()), 1) for part in (rotations, shifts))
    size = body_size(skeletons)[:, None, None]
    linear, shift = size[..., None] * linear, size * shift
    joints = np.matvec(linear[:, CARRIER], rest[:, :JOINTS]) + shift[:, CARRIER]
    # Legs of another length would float above the ground, or sink into it.
    height = skeletons[..., 2].min(1) - joints[..., 2].min(1)
    offset = np.column_stack([root(skeletons)[:, :2], height])[:, None]
    return Posed(joints + offset, np.concatenate([linear, (shift + offset)[..., None]], -1))


def _with_midpoints(joints: Floats) -> Floats:
    return np.concatenate([joints, joints[:, _MIDPOINTS].mean(2)], 1)


def _line(points: Floats, ends: tuple[int, int]) -> Floats:
    return unit(points[:, ends[1]] - points[:, ends[0]])


def _axes(along: Floats, across: Floats) -> Floats:
    normal = unit(np.cross(along, across))
    return np.stack([along, normal, np.cross(along, normal)], -1)


def _swing(start: Floats, end: Floats) -> Floats:
    """The least rotation between unit vectors, as two reflections."""
    first, second = (np.eye(3) - 2 * n[:, :, None] * n[:, None] for n in (start, unit(start + end)))
    return second @ first
