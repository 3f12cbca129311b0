"""Smoothing without lag that knows how sure each measurement is.

It finds the path that best trades closeness to the measurements against acceleration. For
well-seen joints that is a second-order Butterworth filter run both ways. Poorly seen directions,
such as one camera's depth, are smoothed harder, gaps are bridged, and wild frames are let go.
"""

import math

import numpy as np

from kinevox.core.arrays import Floats, Mask
from kinevox.core.jit import kernel
from kinevox.core.skeleton import root

# The cutoff is exact for a joint that is known this well.
_WELL_SEEN_M = 0.012
# A whole body changes course more slowly than its limbs.
_ROOT_CUTOFF_SHARE = 0.3
# The root is moved only in directions where it is known less well than this.
_VAGUE_ROOT_M = 0.04
# A measurement this many sigmas off counts half, and an acceleration this hard costs half.
_OUTLIER = 3.0
_HARD_M_PER_S2 = 25.0
_ROUNDS = 3
# How far a joint may be from the straight line across a gap.
_GAP_M = 0.3
# After this many periods of the cutoff, even the vaguest root has forgotten a measurement.
REACH_PERIODS = 60
# Unknowns are ordered by frame and axis, and each frame is tied to two on either side.
_BANDS = 7


def smooth_person(
    times: Floats,  # (T,)
    seen: Mask,  # (T,) false, anywhere but at the ends, in a gap to fill
    joints: Floats,  # (seen, 23, 3)
    information: Floats,  # (seen, 23, 3, 3)
    root_covariance: Floats,  # (seen, 3, 3)
    cutoff_hz: float,
) -> Floats:
    """One person's joints (T, 23, 3), from the fields of `Person` in the frames that saw them."""
    if not seen.all():
        joints = _bridged(times, seen, joints)
        information = _filled(seen, information, np.eye(3) / _GAP_M**2)
        root_covariance = _filled(seen, root_covariance, np.eye(3) * _GAP_M**2)
    if not cutoff_hz or len(times) < 3:
        return joints
    roots, sureness = root(joints)[:, None], np.linalg.inv(root_covariance)[:, None]
    path = smooth_points(times, roots, sureness, _ROOT_CUTOFF_SHARE * cutoff_hz)
    vague = root_covariance @ np.linalg.inv(root_covariance + _VAGUE_ROOT_M**2 * np.eye(3))
    return smooth_points(times, joints + (path - roots) @ vague @ vague, information, cutoff_hz)


def smooth_points(times: Floats, points: Floats, information: Floats, cutoff_hz: float) -> Floats:
    """Smooth each of the paths (T, K, 3), by inverse covariances (T, K, 3, 3)."""
    before, after = np.diff(times)[:-1], np.diff(times)[1:]
    # The second derivative at each inner frame, as weights on it and its two neighbours.
    stencil = 2 / (before + after) * np.array([1 / before, -1 / before - 1 / after, 1 / after])
    step = float(np.median(before))
    # The cutoff as sampled points feel it. Beyond half the frame rate, the smoothing fades out.
    nyquists = 2 * cutoff_hz * step
    omega = 2 / step * math.sin(math.pi / 2 * min(nyquists, 1)) * max(nyquists, 1)
    smoothed, penalty = np.empty(points.shape), (_WELL_SEEN_M * omega**2) ** -2
    bands, path = np.empty((3 * len(times) + _BANDS, _BANDS)), np.empty(3 * len(times) + _BANDS)
    for k in range(points.shape[1]):
        own = (
            np.array(points[:, k], float, order="C"),
            np.array(information[:, k], float, order="C"),
        )
        _smooth_path(*own, stencil, penalty, bands, path)
        smoothed[:, k] = path[:-_BANDS].reshape(-1, 3)
    return smoothed


@kernel
def _smooth_path(
    points: Floats,  # (T, 3)
    information: Floats,  # (T, 3, 3)
    stencil: Floats,  # (3, T - 2)
    penalty: float,
    bands: Floats,  # (3 T + 7, 7) scratch: each unknown's row of the matrix, from the diagonal on
    path: Floats,  # (3 T + 7,) is set to the answer
) -> None:
    """Least squares, weighted anew in each round by the misses and accelerations of the last."""
    count = len(points)
    for again in range(_ROUNDS):
        for row in range(len(bands)):
            for band in range(_BANDS):
                bands[row, band] = 0.0
        for t in range(count - 2):
            hardness = 0.0
            for axis in range(3 if again else 0):
                acceleration = 0.0
                for i in range(3):
                    acceleration += stencil[i, t] * path[3 * (t + i) + axis]
                hardness += acceleration**2 / _HARD_M_PER_S2**2
            stiffness = penalty / math.sqrt(1 + 3 * hardness)
            for i in range(3):
                for j in range(i, 3):
                    tie = stiffness * stencil[i, t] * stencil[j, t]
                    for axis in range(3):
                        bands[3 * (t + i) + axis, 3 * (j - i)] += tie
        for t in range(count):
            miss = 0.0
            for i in range(3 if again else 0):
                for j in range(3):
                    errors = (path[3 * t + i] - points[t, i]) * (path[3 * t + j] - points[t, j])
                    miss += information[t, i, j] * errors
            trust = 1 / (1 + miss / _OUTLIER**2)
            for i in range(3):
                path[3 * t + i] = 0.0
                for j in range(3):
                    weight = trust * information[t, max(i, j), min(i, j)]
                    path[3 * t + i] += weight * points[t, j]
                    if j >= i:
                        bands[3 * t + i, j - i] += weight
        _solve_banded(bands, path, 3 * count)


@kernel
def _solve_banded(bands: Floats, values: Floats, count: int) -> None:
    """In place, by elimination. At this width LAPACK spends most of its time on calls."""
    for row in range(count, len(values)):
        values[row] = 0.0
    for row in range(count):
        inverse = 1 / bands[row, 0]
        for below in range(1, _BANDS):
            factor = bands[row, below] * inverse
            values[row + below] -= factor * values[row]
            for band in range(_BANDS):
                if band >= below:
                    bands[row + below, band - below] -= factor * bands[row, band]
    for row in range(count - 1, -1, -1):
        value = values[row]
        for below in range(1, _BANDS):
            value -= bands[row, below] * values[row + below]
        values[row] = value / bands[row, 0]


def _bridged(times: Floats, seen: Mask, joints: Floats) -> Floats:
    """With straight lines across the gaps."""
    before, share = np.divmod(np.interp(times, times[seen], np.arange(len(joints))), 1)
    first = before.astype(int)
    change = joints[np.minimum(first + 1, len(joints) - 1)] - joints[first]
    return joints[first] + share[:, None, None] * change


def _filled(seen: Mask, values: Floats, elsewhere: Floats) -> Floats:
    filled = np.empty((len(seen), *values.shape[1:]), values.dtype)
    filled[seen], filled[~seen] = values, elsewhere
    return filled
