"""Rotations over time that never flip, and between directions."""

import warnings

import numpy as np
from scipy.spatial.transform import Rotation

from kinevox.core.arrays import Floats, unit

# Euler orders with a different axis in the middle, the commonest in BVH files first.
_ORDERS = ("ZXY", "XYZ", "YZX")
_CLEAR_OF_GIMBAL = np.radians(60)  # up to this middle angle, the others move at most twice as fast


def smooth_quaternions(turns: Rotation) -> Floats:
    """(T, 4) as x, y, z, w. Of each one's two signs, that nearer to the one before."""
    quaternions = turns.as_quat()
    flips = np.cumsum(np.vecdot(quaternions[1:], quaternions[:-1]) < 0) % 2
    quaternions[1:] *= 1 - 2 * flips[:, None]
    return quaternions


def shortest_arc(start: Floats, end: Floats) -> Rotation:
    """From one direction (3,) or (T, 3) to another. Opposite ones are turned about any axis."""
    start, end = unit(start), unit(end)
    across = np.cross(start, np.eye(3)[np.abs(start).argmin(-1)])
    middle = start + end
    middle = np.where(np.vecdot(middle, middle)[..., None] < 1e-16, across, middle)
    return Rotation.from_quat(
        np.concatenate([np.cross(start, middle), np.vecdot(start, middle)[..., None]], -1)
    )


def smooth_euler(turns: Rotation) -> tuple[str, Floats]:
    """An intrinsic order that keeps clear of gimbal lock, and degrees (T, 3) without jumps."""
    matrices = turns.as_matrix()

    def steepness(order: str) -> float:
        first, _, last = map("XYZ".index, order)
        return max(np.abs(matrices[:, first, last]).max(), np.sin(_CLEAR_OF_GIMBAL))

    order = min(_ORDERS, key=steepness)
    return order, continuous_euler(turns, order)


def continuous_euler(turns: Rotation, order: str) -> Floats:
    """Degrees (T, 3) without jumps about three different axes, mostly in their principal range."""
    with warnings.catch_warnings(action="ignore"):  # in gimbal lock, the angles are still right
        angles = turns.as_euler(order, degrees=True)
    # Each rotation has a second set of angles, which takes over where the middle one passes 90.
    twins = angles * [1, -1, 1] + 180
    switches = _apart(twins[1:], angles[:-1]) < _apart(angles[1:], angles[:-1])
    is_twin = np.concatenate([[0], np.cumsum(switches) % 2])
    is_twin ^= is_twin.mean() > 0.5
    return np.unwrap(np.where(is_twin[:, None], twins, angles), period=360, axis=0)


def _apart(first: Floats, second: Floats) -> Floats:
    return np.abs((first - second + 180) % 360 - 180).sum(-1)
