"""Squats, rises from a seat, and jumps. docs/gait.md defines each measure."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.constants import g
from scipy.signal import find_peaks

from kinevox.analysis.bouts import Bout, bouts, crossings
from kinevox.analysis.mass import centre_of_mass
from kinevox.core.anatomy import across, angle_between
from kinevox.core.arrays import Floats, unit
from kinevox.core.result import Result
from kinevox.core.series import interpolated, runs
from kinevox.core.skeleton import ANKLES, BIG_TOES, HEELS, HIPS, KNEES, root

KINDS = ("squat", "sit_to_stand", "jump")
_MEASURES = ("start_s", "end_s", "duration_s", "height_m", "knee_flexion_deg")
_REPETITION = np.dtype([("track", np.int64), ("kind", "U12"), *((n, float) for n in _MEASURES)])

# In leg lengths: the least rise of the hips, which is twice what running gives, the least height
# that they reach, and the farthest that the feet move meanwhile.
_RISE_LEGS, _STANDING_LEGS, _STILL_LEGS = 0.15, 0.85, 0.25
_MARGIN = 0.05  # of a rise, at either end, so that a pause is no part of it
_SEATED_M = 0.05  # a centre of mass this far behind the heels cannot be balanced on them
# The feet are in flight above the first, which is clear of their noise, if they pass the second.
_FLIGHT_M, _LOWEST_JUMP_M = 0.03, 0.06
_TOGETHER_LEGS = 0.35  # the ankles at take-off, seen from the side. A runner's are further apart.
_BALLISTIC = 2.0  # the factor within which a flight's time must explain its height
_AROUND_JUMP_S = 0.7  # holds the countermovement, or the landing's
_NONE = "No squat, rise from a seat or jump was found."


@dataclass(frozen=True, eq=False)
class Repetitions:
    """Everyone's, in the order of track and then time."""

    table: np.ndarray  # structured, with the columns of NAME-repetitions.csv
    notes: tuple[str, ...]  # what was left out, and why


@dataclass(frozen=True)
class _Movement:
    kind: str
    start: float  # a position in the bout
    end: float
    height_m: float
    lead_in: slice  # the rows in which the knees bend for it


def find_repetitions(result: Result) -> Repetitions:
    """Each rise from a squat or a seat to standing, and each jump off both feet."""
    notes: list[str] = []
    rows = []
    for bout in bouts(result, notes):
        mass, jumping = centre_of_mass(bout.joints), np.zeros(len(bout.rows), bool)
        jumps = list(_jumps(bout, mass[:, 2]))
        for jump in jumps:
            jumping[jump.lead_in.start : int(jump.end + _AROUND_JUMP_S * bout.rate)] = True
        rises = [rise for rise in _rises(bout, mass) if not jumping[int(rise.start)]]
        hips, knees, ankles = (bout.joints[:, pair] for pair in (HIPS, KNEES, ANKLES))
        flexion = np.degrees(angle_between(knees - hips, ankles - knees)).mean(1)
        for each in sorted(jumps + rises, key=lambda each: each.start):
            start, end = bout.seconds(np.array([each.start, each.end]))
            deepest = flexion[each.lead_in].max()
            rows.append((bout.track, each.kind, start, end, end - start, each.height_m, deepest))
    return Repetitions(np.array(rows, _REPETITION), (*notes, *[_NONE] * (not rows)))


def _rises(bout: Bout, mass: Floats) -> Iterator[_Movement]:
    feet = bout.joints[:, ANKLES]
    height, least = root(bout.joints)[:, 2] - feet[..., 2].min(1), _RISE_LEGS * bout.leg_m
    # The padding makes a peak of standing that lasts to either end.
    tops = find_peaks(np.pad(height, 1, constant_values=-np.inf), prominence=least)[0] - 1
    for previous, top in zip([0, *tops], tops, strict=False):
        bottom = previous + height[previous : top + 1].argmin()
        rise = height[top] - height[bottom]
        if rise < least or height[top] < _STANDING_LEGS * bout.leg_m:
            continue
        share = (height[bottom : top + 1] - height[bottom]) / rise
        last = np.argmax(share > 1 - _MARGIN)
        first = np.flatnonzero(share[:last] <= _MARGIN)[-1] + 1
        moved = np.linalg.norm(feet[bottom + last] - feet[bottom + first], axis=1).max()
        if moved > _STILL_LEGS * bout.leg_m:
            continue
        low = slice(bottom, bottom + first)
        yield _Movement(
            kind="sit_to_stand" if _is_seated(bout.joints[low], mass[low]) else "squat",
            start=bottom + crossings(share, _MARGIN, np.array(first)).item(),
            end=bottom + crossings(share, 1 - _MARGIN, np.array(last)).item(),
            height_m=rise,
            lead_in=low,
        )


def _is_seated(joints: Floats, mass: Floats) -> bool:
    forward = unit((joints[:, KNEES].mean(1) - root(joints))[:, :2])
    behind = np.vecdot((joints[:, HEELS].mean(1) - mass)[:, :2], forward)
    return bool(behind.max() > _SEATED_M)


def _jumps(bout: Bout, mass_height: Floats) -> Iterator[_Movement]:
    lowest = bout.joints[:, [*HEELS, *BIG_TOES], 2].min(1)
    apart = np.cross(across(bout.joints, ANKLES), unit(across(bout.joints, HIPS)))
    around = round(_AROUND_JUMP_S * bout.rate) + 1
    peaks, about = find_peaks(lowest, prominence=_LOWEST_JUMP_M, wlen=2 * around + 1)
    landed = 0
    for peak, prominence in zip(peaks, about["prominences"], strict=True):
        first, level = max(peak - around, 0), lowest[peak] - prominence + _FLIGHT_M
        flights = first + runs(lowest[first : peak + around + 1] > level)
        ends = flights[np.searchsorted(flights[:, 1], peak, "right")]
        if peak < landed or np.linalg.norm(apart[ends[0]]) > _TOGETHER_LEGS * bout.leg_m:
            continue
        start, end = crossings(lowest, level, ends)
        rise = mass_height[slice(*ends)].max() - interpolated(mass_height, np.array(start))
        ballistic = g * ((end - start) / bout.rate) ** 2 / 8
        if not 1 / _BALLISTIC < rise / ballistic < _BALLISTIC:
            continue
        # The body had risen by `_FLIGHT_M` already, on the same parabola.
        earlier = (end - start) / 2 * (np.sqrt(1 + _FLIGHT_M / ballistic) - 1)
        start, end = np.clip([start - earlier, end + earlier], 0, len(lowest) - 1)
        landed, lead_in = ends[1], slice(max(ends[0] - around, 0), ends[0])
        yield _Movement("jump", start, end, float(rise) + _FLIGHT_M, lead_in)
