"""Puts a body in a skeleton's pose. The body keeps its own proportions, so its joints are exact."""

from dataclasses import dataclass

import numpy as np

from kinevox.core.arrays import Floats, unit
from kinevox.core.skeleton import SHOULDERS, body_size, root
from kinevox.training.rendering.mesh import SEGMENTS, body_mesh

# Points beyond the 23 joints.
_PELVIS, _NECK, _EARS, _LEFT_TOES, _RIGHT_TOES = range(23, 28)
_MIDPOINTS = [(11, 12), tuple(SHOULDERS), (3, 4), (17, 18), (20, 21)]
# For each segment: its parent, the point that it turns about, the line that it lies along, and
# the line that fixes its twist. A limb has no such line, and swings from its parent.
_LAYOUT = {
    "pelvis": (None, _PELVIS, (_PELVIS, _NECK), (12, 11)),
    "chest": ("pelvis", _NECK, (6, 5), (_PELVIS, _NECK)),
    "neck": ("chest", _NECK, (_NECK, _EARS), None),
    "head": ("neck", _EARS, (4, 3), (_EARS, 0)),
    "upper_arm.L": ("chest", 5, (5, 7), None),
    "forearm.L": ("upper_arm.L", 7, (7, 9), None),
    "upper_arm.R": ("chest", 6, (6, 8), None),
    "forearm.R": ("upper_arm.R", 8, (8, 10), None),
    "thigh.L": ("pelvis", 11, (11, 13), None),
    "shin.L": ("thigh.L", 13, (13, 15), None),
    "foot.L": ("shin.L", 15, (19, _LEFT_TOES), (19, 15)),
    "thigh.R": ("pelvis", 12, (12, 14), None),
    "shin.R": ("thigh.R", 14, (14, 16), None),
    "foot.R": ("shin.R", 16, (22, _RIGHT_TOES), (22, 16)),
}
# The segment that carries each joint.
_CARRIER = np.array([*[3] * 5, 1, 1, 4, 6, 5, 7, 0, 0, 8, 11, 9, 12, *[10] * 3, *[13] * 3])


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
    joints = np.matvec(linear[:, _CARRIER], rest[:, :23]) + shift[:, _CARRIER]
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
