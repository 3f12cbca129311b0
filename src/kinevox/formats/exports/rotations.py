"""Rotations over time that never flip. Where the input is NaN, nothing turns."""

import warnings

import numpy as np
from scipy.spatial.transform import Rotation

from kinevox.core.arrays import Floats, unit

# Euler orders with a different axis in the middle, the commonest in BVH files first.
_ORDERS = ("ZXY", "XYZ", "YZX")
_CLEAR_OF_GIMBAL = np.radians(60)  # up to this middle angle, the others move at most twice as fast


def as_rotations(axes: Floats, otherwise: Rotation) -> Rotation:
    """From matrices (T, 3, 3)."""
    known = np.isfinite(axes).all((1, 2), keepdims=True)
    return Rotation.from_matrix(np.where(known, axes, otherwise.as_matrix()))


def swing(rest: Floats, towards: Floats, middle: Floats) -> Rotation:
    """Turns the direction `rest` (3,) to `towards` (T, 3) by the shortest way through `middle`.

    Any such rule spins wildly in one direction. This one does opposite `middle`, out of reach.
    """
    towards = unit(towards)
    towards = np.where(np.isfinite(towards), towards, rest)
    return _shortest(middle, towards) * _shortest(rest, middle)


def twist_to(start: Floats, towards: Floats, axis: Floats) -> Floats:
    """(T,) radians about `axis` from `start`, which is square to it, to `towards` (T, 3)."""
    return np.arctan2(towards @ np.cross(axis, start), towards @ start)


def smooth_quaternions(turns: Rotation) -> Floats:
    """(T, 4) as x, y, z, w. Of each one's two signs, that nearer to the one before."""
    quaternions = turns.as_quat()
    flips = np.cumsum(np.vecdot(quaternions[1:], quaternions[:-1]) < 0) % 2
    quaternions[1:] *= 1 - 2 * flips[:, None]
    return quaternions


def smooth_euler(turns: Rotation) -> tuple[str, Floats]:
    """An intrinsic order that keeps clear of gimbal lock, and degrees (T, 3) without jumps."""
    matrices = turns.as_matrix()

    def steepness(order: str) -> float:
        first, _, last = map("XYZ".index, order)
        return max(np.abs(matrices[:, first, last]).max(), np.sin(_CLEAR_OF_GIMBAL))

    order = min(_ORDERS, key=steepness)
    with warnings.catch_warnings(action="ignore"):  # in gimbal lock, the angles are still right
        angles = turns.as_euler(order, degrees=True)
    # Each rotation has a second set of angles, which takes over where the middle one passes 90.
    twins = angles * [1, -1, 1] + 180
    switches = _apart(twins[1:], angles[:-1]) < _apart(angles[1:], angles[:-1])
    is_twin = np.concatenate([[0], np.cumsum(switches) % 2])
    return order, np.unwrap(np.where(is_twin[:, None], twins, angles), period=360, axis=0)


def _shortest(start: Floats, end: Floats) -> Rotation:
    scalar = 1 + np.vecdot(start, end)[..., None]
    quaternions = np.concatenate([np.cross(start, end), scalar], axis=-1)
    # Exactly opposite, any half turn about an axis square to both will do.
    aside = np.append(np.cross(start, np.eye(3)[np.abs(start).argmin()]), 0)
    return Rotation.from_quat(np.where(scalar > 1e-12, quaternions, aside))


def _apart(first: Floats, second: Floats) -> Floats:
    return np.abs((first - second + 180) % 360 - 180).sum(-1)
