"""One hand's points from all views and neighbouring frames, by robust penalised least squares.

The penalty is on acceleration (Whittaker's smoother), so there is no lag. Sightings that disagree
with the rest are down-weighted by a Cauchy loss on their shape. An offset of a whole sighting,
which a calibration's or a clock's error gives, moves the hand and does not deform it.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solveh_banded

from kinevox.core.arrays import Floats, Ints
from kinevox.core.hand import HAND_POINTS
from kinevox.geometry.robust import cauchy_weight
from kinevox.hands.sightings import LATERAL_SIGMA_M

# Between sightings. A longer gap is left open, as fingers can do anything in it.
LONGEST_FILLED_GAP_S = 0.21
_ITERATIONS = 4
_OUTLIER_M = 2.5 * LATERAL_SIGMA_M  # the Cauchy loss's scale, for a point's whitened residual
_LEAST_WEIGHT = 1e-3  # keeps the system regular


@dataclass(frozen=True, eq=False)
class Fused:
    """One hand in those K of the frames in which it is known."""

    frames: Ints  # (K,) indices
    points: Floats  # (K, 21, 3) from the body's wrist
    information: Floats  # (K, 3, 3) of each point, as in `LIFTED`. Zero in a filled gap.

    def __getitem__(self, which: slice | np.ndarray) -> "Fused":
        return Fused(self.frames[which], self.points[which], self.information[which])


def fuse(time: Floats, frames: Ints, sightings: np.ndarray, cutoff_hz: float) -> Fused:
    """`LIFTED` sightings (S,), at least one, in those `frames` (S,) of the ascending `time`."""
    seen, every = np.unique(frames), np.arange(frames.min(), frames.max() + 1)
    before, after = (
        seen[np.searchsorted(seen, every, "right") - 1],
        seen[np.searchsorted(seen, every)],
    )
    known = every[time[after] - time[before] <= (LONGEST_FILLED_GAP_S if cutoff_hz else 0)]
    at, penalty = np.searchsorted(known, frames), _acceleration_bands(time[known], cutoff_hz)
    observed, weights = sightings["points"], np.ones(len(sightings))
    for _ in range(_ITERATIONS):
        # The cutoff is that of one good view across its ray, and more views do not raise it.
        totals = np.bincount(at, weights * sightings["weight"]).clip(1)
        own = sightings["information"] * (weights / totals[at])[:, None, None]
        information, pull = np.zeros((len(known), 3, 3)), np.zeros((len(known), 3, HAND_POINTS))
        np.add.at(information, at, own)
        np.add.at(pull, at, own @ observed.mT)
        points = _solve(information, penalty, pull)
        residuals = observed - points[at]
        residuals -= residuals.mean(1, keepdims=True)
        whitened = np.vecdot(residuals @ sightings["information"], residuals).mean(1)
        weights = cauchy_weight(whitened / sightings["weight"], _OUTLIER_M).clip(_LEAST_WEIGHT)
    return Fused(known, points, information * totals[:, None, None])


def _acceleration_bands(time: Floats, cutoff_hz: float) -> Floats:
    """(3, K): the penalty's weight between each frame and those 0, 1 and 2 later."""
    bands, steps = np.zeros((3, len(time))), np.diff(time)
    if cutoff_hz:
        first, second = steps[:-1], steps[1:]
        stencil = np.array([1 / first, -1 / first - 1 / second, 1 / second]) * 2 / (first + second)
        stencil *= (np.maximum(first, second) <= LONGEST_FILLED_GAP_S) / (
            2 * np.pi * cutoff_hz
        ) ** 2
        for i in range(3):
            for lag in range(3 - i):
                bands[lag, i : i + len(first)] += stencil[i] * stencil[i + lag]
    return bands


def _solve(information: Floats, penalty: Floats, pull: Floats) -> Floats:
    """All points share one banded matrix, whose unknowns are each frame's X, Y and Z in turn."""
    lower = np.zeros((7, len(information), 3))
    lower[::3] = penalty[..., None]
    for lag in range(3):
        lower[lag, :, : 3 - lag] += np.diagonal(information, -lag, 1, 2)
    points = solveh_banded(lower.reshape(7, -1), pull.reshape(-1, HAND_POINTS), lower=True)
    return points.reshape(pull.shape).mT
