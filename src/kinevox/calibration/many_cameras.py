"""The world of several cameras, from the people that they triangulate."""

import numpy as np
from scipy.optimize import minimize

from kinevox.calibration.agreement import Agreement
from kinevox.calibration.figures import Meetings
from kinevox.calibration.level import ANKLES, surprise
from kinevox.calibration.world import (
    UNIT_SLIPS,
    USUAL_UNITS,
    World,
    degrees_between,
    expected_size,
    settled_world,
    snapped,
)
from kinevox.core.arrays import Floats, unit
from kinevox.core.rig import Rig
from kinevox.core.skeleton import ADULT_CHAIN_M, HIPS, SHOULDERS, TORSO, body_size

# Figures count if they meet this closely. In a rough calibration, the closer half of them do.
_CLOSE_M, _ROUGH_M = 0.05, 0.12
_MOST_PEOPLE = 600
# Against what is expected, the sizes at which people are left alone: from toddlers to tall adults
# in a world that is somewhat too large. A unit must make them nearer to it than that to be chosen.
_POSSIBLE_SIZES, _LIKELY_SIZES = (0.42, 1.45), (0.5, 1.3)
# The tallest person, and the adults, are those above these shares of this percentile of the sizes.
_TALLEST, _ADULTS, _TALL_PERCENTILE = 0.93, 0.82, 85
# Someone is standing if their ankles are this share of an unbent body from their shoulders.
_STRAIGHT = 0.92
_ENOUGH = 3  # people of a kind, for a median
# How far a standing body, a trunk of any posture and a camera's sides stray from the vertical.
_STANDING_SIGMA, _TRUNK_SIGMA, _CAMERA_SIGMA = np.radians([4, 14, 4])
# People lean the same way for long, so any number of them tell no more than these many would.
_INDEPENDENT_LEANS, _INDEPENDENT_STEPS = 5, 20
_STEP_SIGMA_M = 0.04
_ANKLE_M = 0.08  # above the floor
_LEG_M = 0.9  # from the hip, if no ankle shows
# In those first sigmas: how near an axis must be to be taken for up, how far off a stated up may
# be, and from where on the people alone outweigh it.
_AXIS_SIGMAS, _CLAIM_SIGMAS, _CLEAR_SIGMAS = 1.0, 1.5, 2.0
# Signs of a world that was set up with care: the floor this near zero, the cameras this level.
_AT_ZERO_M, _LEVEL = 0.3, np.sin(np.radians(6))


def shared_world(rig: Rig, agreement: Agreement, height: float | None) -> World | None:
    """None if no two cameras agree on anyone. `height` is the tallest person's, in metres."""
    people = Meetings.join(list(agreement.meetings.values()))
    people = people[people.miss < _ROUGH_M]
    if not len(people):
        return None
    rows = np.flatnonzero(people.miss <= np.maximum(_CLOSE_M, np.median(people.miss)))
    people = people[rows[:: 1 + len(rows) // _MOST_PEOPLE]]
    whole = people.sure[:, [*SHOULDERS, *range(HIPS[0], ANKLES[-1] + 1)]].all(1)
    sizes = body_size(people.joints[whole]) if whole.sum() >= _ENOUGH else people.size
    least = (_TALLEST if height else _ADULTS) * np.percentile(sizes, _TALL_PERCENTILE)
    size = np.median(sizes[sizes > least])
    scale = _scale(rig, float(size) / expected_size(height))
    joints = np.where(people.sure[..., None], scale * people.joints, np.nan)
    cameras = [figures.camera for figures in agreement.figures.values()]
    centres = scale * np.array([camera.centre for camera in cameras])
    sides = np.array([camera.rotation[:2] for camera in cameras])
    up = _up(rig, joints, centres, sides)
    middle = scale * np.median(people.middles, axis=0)
    return settled_world(rig, scale, up, middle + up * (_floor(joints, up) - middle @ up), height)


def _scale(rig: Rig, size: float) -> float:
    """Metres in one of the rig's units, in which the people have that size."""
    stated = not rig.unknown & {"unit", "scale"}
    if "scale" not in rig.unknown:
        if _POSSIBLE_SIZES[0] < size < _POSSIBLE_SIZES[1]:
            return 1.0
        for scale in UNIT_SLIPS if stated else USUAL_UNITS:
            if _LIKELY_SIZES[0] < scale * size < _LIKELY_SIZES[1]:
                return scale
    return 1 / size


def _up(rig: Rig, joints: Floats, centres: Floats, sides: Floats) -> Floats:
    """From joints (N, 17, 3), NaN where unseen, and the cameras' first two axes (V, 2, 3)."""
    claimed, shoulders = rig.to_upright[2, :3], joints[:, SHOULDERS].mean(1)
    axes, sigma = shoulders - joints[:, ANKLES].mean(1), _STANDING_SIGMA
    standing = np.linalg.norm(axes, axis=1) > _STRAIGHT * ADULT_CHAIN_M * body_size(joints)
    axes, ankles = axes[standing], joints[standing][:, ANKLES]
    if len(axes) < _ENOUGH:
        axes, sigma = shoulders - joints[:, HIPS].mean(1), _TRUNK_SIGMA
        axes, ankles = axes[np.isfinite(joints[:, TORSO]).all((1, 2))], ankles[:0]
    if not len(axes):
        return unit(-sides[:, 1].mean(0)) if "up" in rig.unknown else claimed
    seen, degrees = _likeliest_up(unit(axes), sigma, ankles, sides), np.degrees(sigma)
    off = degrees_between(claimed, seen) / degrees
    if "up" not in rig.unknown and off < _CLAIM_SIGMAS:
        return claimed

    # People who lie down or lean mislead about up, and then the rest of the world disagrees.
    def tidiness(up: Floats, rival: Floats) -> int:
        floor, roll = _floor(joints, up), np.median(_rolls(sides, up))
        level = roll < min(_LEVEL, np.median(_rolls(sides, rival)))
        return sum(map(bool, (abs(floor) < _AT_ZERO_M, (centres @ up > floor).all(), level)))

    lead = tidiness(claimed, seen) - tidiness(seen, claimed)
    if lead > ("up" in rig.unknown) or (
        lead == 0 and off < _CLEAR_SIGMAS and "up" not in rig.unknown
    ):
        return claimed
    return snapped(rig, seen, _AXIS_SIGMAS * degrees)


def _likeliest_up(axes: Floats, sigma: float, ankles: Floats, sides: Floats) -> Floats:
    start = axes[((axes @ axes.T).clip(0) ** 16).sum(1).argmax()]  # where most of them point
    across = np.linalg.svd(start[None])[2][1:]

    def cost(tilt: Floats) -> float:
        up = unit(start + tilt @ across)
        total = _INDEPENDENT_LEANS * surprise(np.linalg.norm(axes - up, axis=1) / sigma).mean()
        total += surprise(_rolls(sides, up) / _CAMERA_SIGMA).sum() / 2
        if len(ankles):
            lower = (ankles @ up).min(1)
            steps = surprise((lower - np.median(lower)) / _STEP_SIGMA_M)
            total += min(len(steps), _INDEPENDENT_STEPS) * steps.mean()
        return float(total)

    options = {"initial_simplex": sigma * np.eye(3, 2), "xatol": 1e-3, "fatol": 1e-2}
    return unit(start + minimize(cost, [0, 0], method="Nelder-Mead", options=options).x @ across)


def _rolls(sides: Floats, up: Floats) -> Floats:
    """(V,): the sine of each camera's roll, from level or from lying on its side."""
    return np.abs(sides @ up).min(1)


def _floor(joints: Floats, up: Floats) -> float:
    heights = joints @ up
    footed = np.isfinite(heights[:, ANKLES]).any(1)
    if footed.any():
        return float(np.percentile(np.nanmin(heights[footed], axis=1), 30)) - _ANKLE_M
    return float(np.median(np.nanmin(heights, axis=1))) - _LEG_M
