"""Sitting, squatting, kneeling and lying: common in images, and rare in a motion bank."""

from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from kinevox.core import skeleton
from kinevox.core.arrays import Floats, Ints, unit
from kinevox.core.skeleton import ARMS, FACE, HIPS, LEFT_HIP, RIGHT_HIP, SHOULDERS, root
from kinevox.training.motions import LEFT_FOOT_M

_SEATED = 0.33  # fraction of the upright poses
# A posture's share, and then ranges in degrees: of the thigh's pitch forwards from hanging, its
# spread, its twist outwards, the shin's pitch, the trunk's lean, and the whole body's tilt.
_POSTURES = [
    (0.26, (65, 110), (-12, 30), (-15, 35), (-30, 45), (-20, 40), (0, 0)),  # on a chair
    (0.14, (80, 125), (5, 40), (-10, 15), (-55, -10), (5, 50), (0, 0)),  # squatting
    (0.1, (88, 140), (0, 30), (-10, 30), (35, 88), (-40, 25), (0, 0)),  # on the floor
    (0.05, (85, 115), (30, 55), (55, 85), (-40, -10), (-5, 30), (0, 0)),  # cross-legged
    (0.08, (0, 70), (0, 20), (-10, 10), (-95, -80), (0, 85), (0, 0)),  # kneeling
    (0.22, (-15, 65), (0, 38), (-10, 25), (-50, 10), (5, 65), (0, 0)),  # as athletes stand
    (0.15, (-5, 60), (0, 18), (-10, 25), (-50, 5), (-5, 20), (80, 95)),  # lying
]
_SHARES = np.array([share for share, *_ in _POSTURES])
_RANGES = np.radians([ranges for _, *ranges in _POSTURES])
_LEGS = list(zip(HIPS, skeleton.KNEES, skeleton.ANKLES, skeleton.FEET.reshape(2, -1), strict=True))
_UPRIGHT = 0.85  # the least cosine of a trunk's lean
_ABOVE_FLOOR_M = 0.04


def seat(rng: np.random.Generator, poses: Floats) -> Floats:
    """Some of the poses (P, 23, 3) over the origin with new legs, under their own upper body."""
    upright = unit(poses[:, SHOULDERS].mean(1) - root(poses))[:, 2] > _UPRIGHT
    chosen = upright & (rng.random(len(poses)) < _SEATED)
    count, poses = int(chosen.sum()), poses.copy()
    if not count:
        return poses
    across = poses[chosen, LEFT_HIP] - poses[chosen, RIGHT_HIP]
    heading = _euler("Z", np.arctan2(across[:, 1], across[:, 0]))
    body = (poses[chosen] - root(poses[chosen])[:, None]) @ heading
    low, high = _RANGES[rng.choice(len(_SHARES), count, p=_SHARES)].T
    # Two legs mostly do much the same.
    first, other = rng.uniform(low, high, (2, *low.shape))
    second = first + rng.random(count) * (other - first)
    for leg, angles, side in zip(_LEGS, (first, second), (1, -1), strict=True):
        _bend_leg(body, leg, angles[:4], rng.normal(0, 0.25, count), side)
    _lean(rng, body, first[4])
    body = body @ (heading @ _euler("XZ", first[5], rng.uniform(0, 2 * np.pi, count))).mT
    body[..., 2] += _ABOVE_FLOOR_M - body[..., 2].min(1, keepdims=True)
    poses[chosen] = body
    return poses


def _bend_leg(
    body: Floats, leg: tuple[int, int, int, Ints], angles: Floats, toes: Floats, side: int
) -> None:
    (hip, knee, ankle, foot), (pitch, spread, twist, shin_pitch) = leg, angles
    thigh = _euler("XYZ", -pitch, -side * spread, side * twist)
    shin = thigh @ _euler("X", (pitch - shin_pitch).clip(0, np.radians(155)))
    upper, lower = np.linalg.norm(body[:, [knee, ankle]] - body[:, [hip, knee]], axis=-1).T
    body[:, knee] = body[:, hip] - upper[:, None] * thigh[..., 2]
    body[:, ankle] = body[:, knee] - lower[:, None] * shin[..., 2]
    body[:, foot] = body[:, [ankle]] + LEFT_FOOT_M * [side, -1, 1] @ (shin @ _euler("X", toes)).mT


def _lean(rng: np.random.Generator, body: Floats, lean: Floats) -> None:
    """The head stays nearer to level than the trunk, and the arms swing towards the knees."""
    count = len(body)
    reach = rng.uniform(0, 0.6, count) + rng.random(count) * lean.clip(0)
    hinges: list[tuple[Any, Any, Floats]] = [
        (FACE, SHOULDERS, _euler("XZ", -rng.random(count) * lean, rng.normal(0, 0.4, count))),
        ([skeleton.LEFT_ELBOW, skeleton.LEFT_WRIST], SHOULDERS[:1], _euler("X", -reach)),
        ([skeleton.RIGHT_ELBOW, skeleton.RIGHT_WRIST], SHOULDERS[1:], _euler("X", -reach)),
        ([*FACE, *ARMS], HIPS, _euler("X", lean)),
    ]
    for moved, about, rotation in hinges:
        pivot = body[:, about].mean(1, keepdims=True)
        body[:, moved] = (body[:, moved] - pivot) @ rotation.mT + pivot


def _euler(axes: str, *angles: Floats) -> Floats:
    return np.asarray(Rotation.from_euler(axes, np.column_stack(angles)).as_matrix())
