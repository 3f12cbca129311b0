"""Fits rigid fingers within their joints' limits to a hand's points, by Gauss-Newton."""

from dataclasses import dataclass

import numpy as np

from kinevox.body.kinematics import exp
from kinevox.core.arrays import Floats
from kinevox.core.hand import FINGER_POINTS, HAND_POINTS
from kinevox.geometry.rotation import nearest_rotation
from kinevox.hands.fusion import Fused
from kinevox.hands.model import BONE_HEADS, BONE_TAILS, DIRECTIONS, PALM
from kinevox.hands.sightings import LATERAL_SIGMA_M

# A bone swings by flexion, towards the palm, and by abduction, towards the thumb's side. In
# degrees, each has its limits, its relaxed value and its standard deviation about that. The thumb
# needs both at every joint, since its metacarpal's twist is not modelled.
_THUMB = [
    [(-15, 60, 20, 25), (-50, 25, -15, 25)],
    [(-20, 45, 8, 15), (-55, 15, -15, 25)],
    [(-20, 50, 5, 15), (-70, 25, -10, 30)],
]
_FINGER = [
    [(-30, 100, 30, 45), (-30, 25, -5, 12)],
    [(-5, 115, 35, 50), (0, 0, 0, 0)],
    [(-10, 85, 18, 20), (0, 0, 0, 0)],
]
_DISTAL_COUPLING = 0.5  # one tendon flexes both of a finger's last joints
_TABLE = np.radians(_THUMB + 4 * _FINGER)
_BONE, _MOTION = np.nonzero(_TABLE[..., 3])
_OF_BONE = np.eye(len(DIRECTIONS))[:, _BONE]
_LOWEST, _HIGHEST, _RELAXED, _SIGMAS = _TABLE[_BONE, _MOTION].T
# (2, angles, 3): each one's axis on either hand.
_AXES = np.array(
    [
        np.where(_MOTION[:, None], [0, -1, 0], np.cross(DIRECTIONS[_BONE], [0, palmar, 0]))
        for palmar in (-1, 1)
    ]
)
# (21, angles): the points that each one moves.
_POINT = np.arange(HAND_POINTS)[:, None]
_MOVES = (BONE_TAILS[_BONE] <= _POINT) & (FINGER_POINTS[_BONE // 3, -1] >= _POINT)

# A frame's unknowns: a shift, the palm's rotation, the logarithm of a scale, and the angles. The
# scale absorbs the error in the wrist's range, which would otherwise tilt the hand.
_SHIFT, _ROTATION, _SCALE, _ANGLES = slice(3), slice(3, 6), 6, slice(7, None)
_SCALE_SIGMA = 0.03
_ITERATIONS = 6
_LIMIT_SIGMA, _DAMPING_SIGMA = 0.01, 0.5  # radians
# Smoothing and the model's own stiffness know something even where no view does.
_LEAST_INFORMATION = 0.1


def _prior() -> Floats:
    whitening = np.diag(1 / _SIGMAS)
    distal = np.flatnonzero((_BONE > 2) & (_BONE % 3 == 2))
    whitening[distal, distal - 1] = -_DISTAL_COUPLING / _SIGMAS[distal]
    return whitening.T @ whitening


_PRIOR = _prior()


@dataclass(frozen=True, eq=False)
class FittedHand:
    """In the frames of its `Fused` points."""

    shift: Floats  # (K, 3) from the body's wrist to where the hand's own was seen
    palm: Floats  # (K, 3, 3)
    points: Floats  # (K, 21, 3) from the hand's wrist


def fit_hand(fused: Fused, offsets: Floats, side: int) -> FittedHand:
    """With the person's own `offsets` (21, 3). Each frame is fitted by itself."""
    target, count = fused.points, len(fused.frames)
    information = (fused.information + _LEAST_INFORMATION * np.eye(3)) / LATERAL_SIGMA_M**2
    centred = offsets[PALM] - offsets[PALM].mean(0)
    palm = nearest_rotation(target[:, PALM].mT @ centred)
    angles = _first_angles(target @ palm, side)
    shift, log_scale = target[:, 0].copy(), np.zeros(count)
    for _ in range(_ITERATIONS):
        points, axes = _forward(palm, angles, offsets, side)
        points *= np.exp(log_scale)[:, None, None]
        jacobian = _jacobian(points, axes)
        weighted = (information[:, None] @ jacobian).reshape(count, 3 * HAND_POINTS, -1).mT
        hessian = weighted @ jacobian.reshape(count, 3 * HAND_POINTS, -1)
        gradient = (weighted @ (target - shift[:, None] - points).reshape(count, -1, 1))[..., 0]
        gradient[:, _SCALE] -= log_scale / _SCALE_SIGMA**2
        gradient[:, _ANGLES] -= (angles - _RELAXED) @ _PRIOR
        hessian[:, _ANGLES, _ANGLES] += _PRIOR
        # An angle at its limit is held there while the points push it outwards.
        pushed = np.where(gradient[:, _ANGLES] > 0, angles >= _HIGHEST, angles <= _LOWEST)
        diagonal = np.einsum("kii->ki", hessian)
        diagonal += 1 / _DAMPING_SIGMA**2
        diagonal[:, _SCALE] += 1 / _SCALE_SIGMA**2
        diagonal[:, _ANGLES] += pushed / _LIMIT_SIGMA**2
        step = np.linalg.solve(hessian, gradient[..., None])[..., 0]
        shift, log_scale = shift + step[:, _SHIFT], log_scale + step[:, _SCALE]
        palm = exp(step[:, _ROTATION]) @ palm
        angles = np.clip(angles + step[:, _ANGLES], _LOWEST, _HIGHEST)
    points = _forward(palm, angles, offsets, side)[0]
    # Without its scale, the hand keeps its centre.
    return FittedHand(shift + np.expm1(log_scale)[:, None] * points.mean(1), palm, points)


def _first_angles(points: Floats, side: int) -> Floats:
    """Relaxed, but with the four fingers' flexion from their points on the palm's axes."""
    _, y, z = (points[:, BONE_TAILS] - points[:, BONE_HEADS]).reshape(-1, 5, 3, 3).T
    bent = np.diff(np.arctan2(y if side else -y, -z).T, prepend=0).reshape(len(points), -1)
    bent = (bent + np.pi / 2) % (2 * np.pi) - np.pi / 2
    return np.where((_BONE > 2) & (_MOTION == 0), bent[:, _BONE], _RELAXED).clip(_LOWEST, _HIGHEST)


def _forward(palm: Floats, angles: Floats, offsets: Floats, side: int) -> tuple[Floats, Floats]:
    """The points (K, 21, 3), and the axis (K, angles, 3) about which each angle rotates them."""
    count = len(palm)
    swings = _OF_BONE @ (angles[..., None] * _AXES[side])
    # By finger and then by bone. Half a swing stands in for its left Jacobian.
    halves = exp(swings.reshape(-1, 3) / 2).reshape(count, -1, 3, 3, 3)
    points, halfway = np.zeros((count, HAND_POINTS, 3)), np.empty_like(halves)
    points[:, PALM], orientation = offsets[PALM] @ palm.mT, palm[:, None]
    for bone, (heads, tails) in enumerate(zip(FINGER_POINTS.T, FINGER_POINTS.T[1:], strict=False)):
        halfway[:, :, bone] = orientation @ halves[:, :, bone]
        orientation = halfway[:, :, bone] @ halves[:, :, bone]
        points[:, tails] = points[:, heads] + np.vecdot(orientation, offsets[tails, None])
    return points, np.vecdot(halfway.reshape(count, -1, 3, 3)[:, _BONE], _AXES[side][:, None])


def _jacobian(points: Floats, axes: Floats) -> Floats:
    """(K, 21, 3, unknowns)."""
    jacobian = np.empty((len(points), HAND_POINTS, _ANGLES.start + len(_BONE), 3))
    jacobian[:, :, _SHIFT], jacobian[:, :, _SCALE] = np.eye(3), points
    jacobian[:, :, _ROTATION] = np.cross(np.eye(3), points[:, :, None])
    levers = points[:, :, None] - points[:, None, BONE_HEADS[_BONE]]
    jacobian[:, :, _ANGLES] = np.cross(axes[:, None], levers) * _MOVES[..., None]
    return jacobian.mT
