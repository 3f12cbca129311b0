"""Smoothing without lag that knows how sure each measurement is.

It finds the path that best trades closeness to the measurements against acceleration. For
well-seen joints that is a second-order Butterworth filter run both ways. Poorly seen directions,
such as one camera's depth, are smoothed harder, gaps are bridged, and wild frames are let go.
"""

from collections.abc import Sequence

import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.linalg import solveh_banded

from kinevox.core.arrays import Floats
from kinevox.core.person import Person
from kinevox.core.skeleton import JOINTS, root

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


def smooth_people(
    times: Sequence[float], people: Sequence[Person | None], cutoff_hz: float
) -> Floats:
    """One person's joints (T, 23, 3). None, anywhere but at the ends, is a gap to fill."""
    clock = np.array(times)
    seen = np.array([person is not None for person in people])
    found = [person for person in people if person is not None]
    joints = np.array([person.joints for person in found])
    if not seen.all():
        joints = make_interp_spline(clock[seen], joints, k=1)(clock)
    if not cutoff_hz or len(times) < 3:
        return joints
    information = np.tile(np.eye(3) / _GAP_M**2, (len(times), JOINTS, 1, 1))
    information[seen] = [person.information for person in found]
    covariance = np.tile(np.eye(3) * _GAP_M**2, (len(times), 1, 1))
    covariance[seen] = [person.root_covariance for person in found]
    roots = root(joints)[:, None]
    path = smooth_points(
        clock, roots, np.linalg.inv(covariance)[:, None], _ROOT_CUTOFF_SHARE * cutoff_hz
    )
    vague = covariance @ np.linalg.inv(covariance + _VAGUE_ROOT_M**2 * np.eye(3))
    return smooth_points(clock, joints + (path - roots) @ vague @ vague, information, cutoff_hz)


def smooth_points(times: Floats, points: Floats, information: Floats, cutoff_hz: float) -> Floats:
    """Smooth each of the paths (T, K, 3), by inverse covariances (T, K, 3, 3)."""
    count, paths, _ = points.shape
    before, after = np.diff(times)[:-1], np.diff(times)[1:]
    # The second derivative at each inner frame, as weights on it and its two neighbours.
    stencil = 2 / (before + after) * np.array([1 / before, -1 / before - 1 / after, 1 / after])
    step = float(np.median(before))
    # The cutoff as sampled points feel it. Beyond half the frame rate, the smoothing fades out.
    nyquists = 2 * cutoff_hz * step
    omega = 2 / step * np.sin(np.pi / 2 * min(nyquists, 1)) * max(nyquists, 1)
    points, information = points.transpose(1, 0, 2), information.transpose(1, 0, 2, 3)
    trust, stiffness = np.ones((paths, count)), np.ones((paths, count - 2))
    for _ in range(_ROUNDS):
        weighted = information * trust[..., None, None]
        # Unknowns are ordered by path, frame and axis, so the matrix has six lower diagonals.
        bands = np.zeros((7, paths, count, 3))
        for offset in range(3):
            bands[offset, ..., : 3 - offset] = weighted.diagonal(-offset, -2, -1)
        for i in range(3):
            for j in range(i, 3):
                penalty = stiffness * stencil[i] * stencil[j] / (_WELL_SEEN_M * omega**2) ** 2
                bands[3 * (j - i), :, i : count - 2 + i] += penalty[..., None]
        target = np.einsum("ktij,ktj->kti", weighted, points)
        path = solveh_banded(bands.reshape(7, -1), target.ravel(), lower=True).reshape(points.shape)
        error = path - points
        trust = 1 / (1 + np.einsum("kti,ktij,ktj->kt", error, information, error) / _OUTLIER**2)
        acceleration = sum(stencil[i, :, None] * path[:, i : count - 2 + i] for i in range(3))
        stiffness = 1 / np.sqrt(1 + 3 * np.square(acceleration).sum(-1) / _HARD_M_PER_S2**2)
    return path.transpose(1, 0, 2)
