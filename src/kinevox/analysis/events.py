"""Foot strikes and toe-offs, by thresholds on the foot's speed over the ground.

The method is Ghoussayni et al.'s (2004), with thresholds in proportion to the walking speed as in
Bonci et al. (2022). The toe's is the speed itself, which is Zeni et al.'s (2008) criterion: it
leaves the ground as it begins to gain on the pelvis. On a treadmill, speeds are over the belt.
"""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.ndimage import median_filter, minimum_filter1d, uniform_filter1d

from kinevox.analysis.bouts import Bout, crossings
from kinevox.core.arrays import Floats, Mask
from kinevox.core.series import interpolated, runs
from kinevox.core.skeleton import ANKLES, BIG_TOES, HEELS, root

# Of the walking speed. A foot is down while its lower end is slower than this.
_HEEL_SHARE, _TOE_SHARE = 0.45, 1.0
_LEVEL_M = 0.02  # ends this near in height are blended, or noise would choose between them
# A standing foot's noise would pass the thresholds of a lower speed, and a runner's toe leaves the
# ground no faster than a brisk walker's.
_SLOWEST_M_S, _FASTEST_TOE_M_S = 0.3, 1.5
_SETTLING_S = 0.06  # a heel still moves as it strikes, so an error in time would be one in length
_STRIDE_S = 1.0  # about; speeds are averaged over it
_SHORTEST_SWING_LEGS = 0.2  # less travel is a pivot, a shuffle or noise
# A foot is planted above this `contact`, or this near the lowest that it comes in a stride.
_PLANTED, _PLANTED_M = 0.5, 0.03
_BELT_M_S, _BELT_S = 0.2, 5.0  # the slowest belt, and the time over which its speed is a median
_FOOT_FLAT = np.array([0.3, 0.7])  # the part of a stance in which the toe lies still on the belt


@dataclass(frozen=True, eq=False)
class Footfalls:
    """One foot's events in a bout. They alternate, and either kind may come first."""

    strikes: Floats
    toe_offs: Floats
    heel: Floats  # (T, 2) its path over the ground, or over a treadmill's belt
    rate: float

    def prints(self, strikes: Floats) -> Floats:
        """(S, 2): where the heel comes to rest after each."""
        settled = np.minimum(strikes + _SETTLING_S * self.rate, len(self.heel) - 1)
        return interpolated(self.heel, settled)


def footfalls(bout: Bout) -> list[Footfalls]:
    """The left foot's, and the right's."""
    time, planted = np.arange(len(bout.rows)) / bout.rate, _planted(bout)
    heels, toes = bout.joints[:, HEELS], bout.joints[:, BIG_TOES]
    heel_velocity, toe_velocity = (CubicSpline(time, end)(time, 1) for end in (heels, toes))
    on_toe = np.interp(heels[..., 2] - toes[..., 2], [-_LEVEL_M, _LEVEL_M], [0, 1])
    velocity = heel_velocity + on_toe[..., None] * (toe_velocity - heel_velocity)  # (T, side, 3)
    pelvis = np.gradient(root(bout.joints), time, axis=0) * [1, 1, 0]
    pelvis = uniform_filter1d(pelvis, _rows(bout, _STRIDE_S), 0)

    def over(belt: Floats) -> list[Footfalls]:
        speed = np.linalg.norm(pelvis - belt, axis=1)
        pace = speed.clip(_SLOWEST_M_S)[:, None]
        of_heel, of_toe = _HEEL_SHARE * pace, np.minimum(_TOE_SHARE * pace, _FASTEST_TOE_M_S)
        thresholds = of_heel + on_toe * (of_toe - of_heel)
        motion = np.linalg.norm(velocity - belt[:, None], axis=-1) / thresholds
        carried = (belt.cumsum(0) - belt / 2) / bout.rate
        paths = (heels - carried[:, None])[..., :2]
        return [
            _footfalls(motion[:, side], planted[:, side], paths[:, side], speed, bout)
            for side in range(2)
        ]

    belt = _belt(bout, planted.nonzero()[0], velocity[planted], pelvis)
    feet = over(belt)
    if not belt.any():
        return feet
    # A planted foot also rolls forward, so the belt is measured again in the stances now known.
    flat = np.column_stack([_foot_flat(foot, len(time)) for foot in feet])
    refined = _belt(bout, flat.nonzero()[0], toe_velocity[flat], pelvis)
    return over(refined) if refined.any() else feet


def _footfalls(motion: Floats, planted: Mask, heel: Floats, speed: Floats, bout: Bout) -> Footfalls:
    """`motion` (T,) is above one where the foot passes its threshold."""
    swinging, last = motion > 1, len(motion) - 1
    for start, stop in runs(~swinging):
        # A foot that slows down in the air has not landed. At an end, it may be about to.
        swinging[start:stop] = start > 0 and stop <= last and not planted[start:stop].any()
    starts, stops = runs(swinging).T
    travel = np.linalg.norm(heel[stops - 1] - heel[starts], axis=1)
    real = travel > _SHORTEST_SWING_LEGS * bout.leg_m
    # The bout's ends may cut a swing short.
    real |= real.any() & ((starts == 0) | (stops > last)) & (speed[starts] > _SLOWEST_M_S)
    return Footfalls(
        strikes=crossings(motion, 1, stops[real & (stops <= last)]),
        toe_offs=crossings(motion, 1, starts[real & (starts > 0)]),
        heel=heel,
        rate=bout.rate,
    )


def _foot_flat(foot: Footfalls, count: int) -> Mask:
    """(T,): the middle of each whole stance."""
    starts = foot.strikes[foot.strikes < foot.toe_offs.max(initial=0)]
    lengths = foot.toe_offs[np.searchsorted(foot.toe_offs, starts)] - starts
    edges = starts[:, None] + np.outer(lengths, _FOOT_FLAT)
    return np.searchsorted(edges.ravel(), np.arange(count)) % 2 == 1


def _planted(bout: Bout) -> Mask:
    """(T, side). Format 1 has no contacts, and a runner's brief ones may be faint."""
    height = bout.joints[:, np.array([HEELS, BIG_TOES, ANKLES]), 2].mean(1)
    low = height < minimum_filter1d(height, _rows(bout, _STRIDE_S), 0) + _PLANTED_M
    return low | (bout.contact.reshape(-1, 2, 2) > _PLANTED).any(-1)


def _belt(bout: Bout, positions: np.ndarray, planted: Floats, pelvis: Floats) -> Floats:
    """Its velocity (T, 3), from those of planted feet (P, 3) in order. It is zero overground."""
    belt = np.zeros_like(pelvis)
    if len(planted):
        size = min(_rows(bout, _BELT_S * len(planted) / len(belt)), len(planted))
        for axis in range(2):
            median = median_filter(planted[:, axis], size)
            belt[:, axis] = np.interp(np.arange(len(belt)), positions, median)
    belt_speed, own_speed = np.linalg.norm([belt, pelvis], axis=-1)
    return belt * (belt_speed > _BELT_M_S + own_speed)[:, None]


def _rows(bout: Bout, seconds: float) -> int:
    """An odd number, so that a window has a middle."""
    return round(seconds * bout.rate) | 1
