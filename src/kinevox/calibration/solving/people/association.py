"""Which sightings in two views show the same person."""

from dataclasses import dataclass

import numpy as np

from kinevox.calibration.solving.people.lifting import LiftedPoses
from kinevox.calibration.solving.rig_state import RigState
from kinevox.core.arrays import Floats, Ints, Mask
from kinevox.core.jit import kernel, solve3
from kinevox.geometry.view_pairs import same_frame, triangulated_sizes

# The mean cost of a joint at which two sightings no longer match. Noise alone costs about 0.5.
_MISMATCH = 1.4
_FEWEST_SHARED_JOINTS = 6
# Sizes that a person may have in the layout's unit, from a toddler among adults to the reverse.
_SMALLEST, _LARGEST = 0.4, 1.9
# By how much two views' ideas of one person's size differ, as a share.
_SIZE_SIGMA = 0.1
_MIDDLE_SIGMA_M = 0.05
_FURTHEST_M = 0.5  # by which the rays through two matching sightings' middles may miss


@dataclass(frozen=True, eq=False)
class OrientedPoses:
    """One view's figures on the world's axes, about its camera."""

    figures: LiftedPoses
    origin: Floats  # (3,)
    points: Floats  # (S, 13, 3)
    lag: float

    @classmethod
    def of(cls, figures: LiftedPoses, layout: RigState, view: int) -> "OrientedPoses":
        points = figures.zoomed(layout.zoom[view]) @ layout.rotation[view]
        return cls(figures, layout.centres[view], points, float(layout.lag[view]))


@dataclass(frozen=True, eq=False)
class Matches:
    """Pairs of rows in two views."""

    first: Ints
    second: Ints
    fit: Floats  # above 0, and 1 if they agree exactly


def match(first: OrientedPoses, second: OrientedPoses, rows: Ints, slack_m: float = 0.0) -> Matches:
    """Those of the first's rows that have a sighting in the second, each the other's best."""
    shift = round(first.lag - second.lag)
    index, others = same_frame(first.figures.tick[rows] + shift, second.figures.tick)
    fit = fits(first, second, rows[index], others, slack_m)
    order = np.argsort(-fit, kind="stable")[: np.count_nonzero(fit)]
    index, others, fit = index[order], others[order], fit[order]
    own_best, others_best = (np.unique(side, return_index=True)[1] for side in (index, others))
    best = np.intersect1d(own_best, others_best)
    return Matches(rows[index[best]], others[best], fit[best])


def fits(
    first: OrientedPoses, second: OrientedPoses, rows: Ints, others: Ints, slack_m: float = 0.0
) -> Floats:
    """How well pairs of sightings agree, from 0 to 1. `slack_m` allows for a rough layout."""
    a, b = first.figures, second.figures
    costs = _costs(
        second.origin - first.origin,
        *(first.points, a.seen, a.miss_sigma, a.depth_sigma, rows),
        *(second.points, b.seen, b.miss_sigma, b.depth_sigma, others),
        float(slack_m),
    )
    return np.maximum(1 - costs / _MISMATCH, 0)


@kernel
def _costs(
    baseline: Floats,
    points_a: Floats,
    seen_a: Mask,
    miss_a: Floats,
    depth_a: Floats,
    rows_a: Ints,
    points_b: Floats,
    seen_b: Mask,
    miss_b: Floats,
    depth_b: Floats,
    rows_b: Ints,
    slack_m: float,
) -> Floats:
    """Slide each pair along their rays until they meet, and weigh what is left at each joint.

    Rays alone would match anyone to anyone between cameras that face each other. The depths and
    the sizes that the two views tell must agree too.
    """
    costs = np.full(len(rows_a), np.inf)
    middles, gap, spread = np.empty((2, 3)), np.empty(3), np.empty((3, 3))
    for pair in range(len(rows_a)):
        a, b = rows_a[pair], rows_b[pair]
        middles[:], shared = 0.0, 0
        for joint in range(points_a.shape[1]):
            if seen_a[a, joint] and seen_b[b, joint]:
                shared += 1
                for i in range(3):
                    middles[0, i] += points_a[a, joint, i]
                    middles[1, i] += points_b[b, joint, i]
        if shared < _FEWEST_SHARED_JOINTS:
            continue
        size_a, size_b, miss = _meeting(middles, shared, baseline, slack_m)
        if miss > _FURTHEST_M + slack_m or not _SMALLEST < min(size_a, size_b) < _LARGEST:
            continue
        total = 0.0
        for joint in range(points_a.shape[1]):
            if not (seen_a[a, joint] and seen_b[b, joint]):
                continue
            p, q = points_a[a, joint], points_b[b, joint]
            along_p = depth_a[a, joint] ** 2 / (p[0] ** 2 + p[1] ** 2 + p[2] ** 2)
            along_q = depth_b[b, joint] ** 2 / (q[0] ** 2 + q[1] ** 2 + q[2] ** 2)
            for i in range(3):
                gap[i] = (size_a * p[i] - size_b * q[i] - baseline[i]) / size_a
                for k in range(3):
                    spread[i, k] = along_p * p[i] * p[k] + along_q * q[i] * q[k]
                spread[i, i] += miss_a[a, joint] ** 2 + miss_b[b, joint] ** 2 + slack_m**2
            x, y, z = solve3(spread, gap[0], gap[1], gap[2])
            total += np.log1p((x * gap[0] + y * gap[1] + z * gap[2]) / 4)
        unequal = np.log(size_a / size_b) / (_SIZE_SIGMA + slack_m)
        costs[pair] = total / shared + np.log1p(unequal**2 / 4) / 2
    return costs


@kernel
def _meeting(
    sums: Floats, count: int, baseline: Floats, slack_m: float
) -> tuple[float, float, float]:
    """The two sizes that bring the middles together, and the distance that is left."""
    aa = ab = bb = at = bt = tt = 0.0
    for i in range(3):
        a, b = sums[0, i] / count, sums[1, i] / count
        aa, ab, bb = aa + a * a, ab + a * b, bb + b * b
        at, bt, tt = at + a * baseline[i], bt + b * baseline[i], tt + baseline[i] ** 2
    alike = ((_MIDDLE_SIGMA_M + slack_m) / (_SIZE_SIGMA + slack_m)) ** 2
    size_a, size_b = triangulated_sizes(aa, ab, bb, at, bt, alike)
    squared = size_a * (size_a * aa - 2 * size_b * ab - 2 * at) + size_b * (size_b * bb + 2 * bt)
    return size_a, size_b, np.sqrt(max(squared + tt, 0.0))
