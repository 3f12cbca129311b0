"""The body's own axes, and its joint angles. Poses are (..., 23, 3) in a world with Z up."""

import numpy as np

from kinevox.core.arrays import Floats, unit
from kinevox.core.skeleton import HIPS, JOINT_NAMES, SHOULDERS, root

# Each side, and the sign of its outward direction on a body's axis to the left.
SIDES = {"left": 1, "right": -1}


def joint(poses: Floats, name: str) -> Floats:
    """(..., 3)."""
    return poses[..., JOINT_NAMES.index(name), :]


def neck(poses: Floats) -> Floats:
    """The middle of the shoulders: (..., 3)."""
    return poses[..., SHOULDERS, :].mean(-2)


def across(poses: Floats, pair: np.ndarray) -> Floats:
    """From a pair's right joint to its left: (..., 3)."""
    return poses[..., pair[0], :] - poses[..., pair[1], :]


def body_axes(left: Floats, up: Floats) -> Floats:
    """(..., 3, 3) with the columns left, up and forward. `up` is made orthogonal to `left`."""
    left = unit(left)
    forward = unit(np.cross(left, up))
    return np.stack([left, np.cross(forward, left), forward], axis=-1)


def angle_between(first: Floats, second: Floats) -> Floats:
    """Radians from 0 to pi between vectors (..., 3) of any length but zero."""
    first, second = unit(first), unit(second)
    return np.arctan2(np.linalg.norm(np.cross(first, second), axis=-1), np.vecdot(first, second))


@np.errstate(invalid="ignore")
def joint_angles(poses: Floats) -> dict[str, Floats]:
    """Degrees (...) by name, as docs/exports.md defines them. NaN where a joint is lacking."""
    poses = poses.astype(float)
    trunk = neck(poses) - root(poses)
    pelvis = body_axes(across(poses, HIPS), trunk)
    chest = body_axes(across(poses, SHOULDERS), trunk)
    angles = _trunk_angles(poses, unit(trunk))
    for side, outward in SIDES.items():
        hip, knee, ankle, heel, toe, shoulder, elbow, wrist = (
            joint(poses, f"{side}_{name}")
            for name in ("hip", "knee", "ankle", "heel", "big_toe", "shoulder", "elbow", "wrist")
        )
        left, up, forward = _along(pelvis, knee - hip)
        own = {
            "hip_flexion": np.arctan2(forward, -up),
            "hip_abduction": np.arctan2(outward * left, np.hypot(forward, up)),
            "knee_flexion": angle_between(knee - hip, ankle - knee),
            "ankle_dorsiflexion": np.pi / 2 - angle_between(knee - ankle, toe - heel),
        }
        # The hip's Euler angles would reach gimbal lock on an arm held out to the side.
        left, up, forward = _along(chest, elbow - shoulder)
        elevation = np.arctan2(np.hypot(left, forward), -up)
        bearing = np.arctan2(forward, outward * left)
        own |= {
            "shoulder_elevation": elevation,
            "shoulder_flexion": elevation * np.sin(bearing),
            "shoulder_abduction": elevation * np.cos(bearing),
            "elbow_flexion": angle_between(elbow - shoulder, wrist - elbow),
        }
        angles |= {f"{side}_{name}": radians for name, radians in own.items()}
    return {name: np.degrees(radians) for name, radians in angles.items()}


def _trunk_angles(poses: Floats, trunk: Floats) -> dict[str, Floats]:
    hips, shoulders = across(poses, HIPS), across(poses, SHOULDERS)
    left, up, forward = _along(body_axes(hips * [1, 1, 0], np.array([0, 0, 1.0])), trunk)
    first, second = np.cross(hips, trunk), np.cross(shoulders, trunk)
    return {
        "trunk_flexion": np.arctan2(forward, up),
        "trunk_lean": np.arctan2(-left, np.hypot(forward, up)),
        "trunk_rotation": np.arctan2(
            np.vecdot(np.cross(first, second), trunk), np.vecdot(first, second)
        ),
    }


def _along(axes: Floats, vectors: Floats) -> Floats:
    """(3, ...): the components of the vectors' directions on each of the axes."""
    return np.einsum("...ji,...j->i...", axes, unit(vectors))
