"""The world of several cameras, from the people that they triangulate."""

from dataclasses import replace

import numpy as np

from kinevox.calibration.consistency import Consistency
from kinevox.calibration.world import (
    ADULT_HEIGHT_M,
    UNIT_SLIPS,
    USUAL_UNITS,
    World,
    degrees_between,
    estimated_world,
    expected_size,
    snapped,
)
from kinevox.calibration.world.vertical import (
    ADULT_SHARE,
    ANKLE_M,
    FLOOR_PERCENTILE,
    STANDING_SIGMA,
    estimate_vertical,
    rolls,
)
from kinevox.core.arrays import Floats, unit
from kinevox.core.rig import Rig
from kinevox.core.skeleton import ADULT_CHAIN_M, ANKLES, HIPS, KNEES, SHOULDERS, TORSO, body_size
from kinevox.geometry.two_view import TwoViewMatches
from kinevox.tracking.floor import AT_ZERO_M

# Matches count up to this residual. In a rough calibration, the closer half of them do.
_CLOSE_M, _ROUGH_M = 0.05, 0.12
_MOST_PEOPLE = 600
# Against what is expected, the sizes at which people are left alone: from toddlers to tall adults
# in a world that is somewhat too large. A unit must make them nearer to it than that to be chosen.
_POSSIBLE_SIZES, _LIKELY_SIZES = (0.42, 1.45), (0.5, 1.3)
_ADULT_SIZES = 0.75, 1.25  # outside these, the user is told
_MEASURED_SIZES = 0.88, 1.12  # against a height that is given: builds and detectors differ by less
# The tallest person is whoever is above this share of this percentile of the sizes.
_TALLEST, _TALL_PERCENTILE = 0.93, 85
# Someone is standing if their ankles are this share of an unbent body from their shoulders.
_STRAIGHT = 0.92
_ENOUGH = 3  # people of a kind, for a median
_TRUNK_SIGMA = np.radians(14)  # from the vertical, over any posture
_LEAN = np.cos(np.radians(50))  # the most that anyone keeps up, as out of starting blocks
_LEG_M = 0.9  # from the hip, if no ankle shows
# In sigmas of a body's lean: how near an axis must be to be taken for up, how far off a stated up
# may be, and from where on the people alone outweigh it.
_AXIS_SIGMAS, _STATED_SIGMAS, _CLEAR_SIGMAS = 1.0, 1.5, 2.0
# Signs of a world that was set up with care: the floor near zero, the cameras this level.
_LEVEL = np.sin(np.radians(6))
_SAME_FLOOR_M, _SAME_UP_DEGREES = 0.05, 2.0  # two samples of one take differ by less


def multi_view_world(
    rig: Rig, consistency: Consistency, height: float | None, previous: World | None = None
) -> World | None:
    """None if no two cameras agree on anyone. `height` is the tallest person's, in metres.

    A `previous` world keeps its unit, but more frames may show it another up or floor.
    """
    if not len(people := _people(consistency)):
        return previous
    scale = previous.scale if previous else _scale(rig, _size(people, height), height)
    joints = np.where(people.shared[..., None], scale * people.joints, np.nan)
    cameras = [lifted.camera for lifted in consistency.lifted.values()]
    centres = scale * np.array([camera.centre for camera in cameras])
    sides = np.array([camera.rotation[:2] for camera in cameras])
    up = _up(rig, joints, centres, sides)
    if previous and degrees_between(up, previous.rig.to_upright[2, :3]) < _SAME_UP_DEGREES:
        up = previous.rig.to_upright[2, :3]
    centroid, floor = scale * np.median(people.centroids, axis=0), _floor(joints, up)
    world = estimated_world(rig, scale, up, centroid + up * (floor - centroid @ up), height)
    if not height and not _ADULT_SIZES[0] < (size := scale * _size(people, None)) < _ADULT_SIZES[1]:
        tall = f"That makes the people {size * ADULT_HEIGHT_M:.2f} m tall. If not, give --height."
        world = replace(world, conclusion=f"{world.conclusion} {tall}")
    if previous and np.allclose(up, (plane := previous.rig.to_upright[2])[:3]):
        return previous if abs(world.rig.to_upright[2, 3] - plane[3]) < _SAME_FLOOR_M else world
    return world


def multi_view_scale(rig: Rig, consistency: Consistency, height: float | None) -> float:
    """That world's `scale` alone, which is much quicker. It is 1 if there is none."""
    people = _people(consistency)
    return _scale(rig, _size(people, height), height) if len(people) else 1.0


def _people(consistency: Consistency) -> TwoViewMatches:
    people = TwoViewMatches.join(list(consistency.matches.values()))
    if not len(people := people[people.cost < _ROUGH_M]):
        return people
    rows = np.flatnonzero(people.cost <= np.maximum(_CLOSE_M, np.median(people.cost)))
    return people[rows[:: 1 + len(rows) // _MOST_PEOPLE]]


def _size(people: TwoViewMatches, height: float | None) -> float:
    """In the rig's units, against what is expected of the tallest person or of the adults."""
    whole = people.shared[:, [*SHOULDERS, *HIPS, *KNEES, *ANKLES]].all(1)
    sizes = body_size(people.joints[whole]) if whole.sum() >= _ENOUGH else people.size
    least = (_TALLEST if height else ADULT_SHARE) * np.percentile(sizes, _TALL_PERCENTILE)
    return float(np.median(sizes[sizes > least])) / expected_size(height)


def _scale(rig: Rig, size: float, height: float | None) -> float:
    """Metres in one of the rig's units, in which the people have that size."""
    stated = not rig.unknown & {"unit", "scale"}
    if "scale" not in rig.unknown:
        possible, likely = (_MEASURED_SIZES,) * 2 if height else (_POSSIBLE_SIZES, _LIKELY_SIZES)
        if possible[0] < size < possible[1]:
            return 1.0
        for scale in UNIT_SLIPS if stated else USUAL_UNITS:
            if likely[0] < scale * size < likely[1]:
                return scale
    return 1 / size


def _up(rig: Rig, joints: Floats, centres: Floats, sides: Floats) -> Floats:
    """From joints (N, 17, 3), NaN where unseen, and the cameras' first two axes (V, 2, 3)."""
    stated_up, shoulders = rig.to_upright[2, :3], joints[:, SHOULDERS].mean(1)
    axes, sigma = shoulders - joints[:, ANKLES].mean(1), STANDING_SIGMA
    standing = np.linalg.norm(axes, axis=1) > _STRAIGHT * ADULT_CHAIN_M * body_size(joints)
    axes, ankles = axes[standing], joints[np.isfinite(joints[:, ANKLES]).all((1, 2))][:, ANKLES]
    if len(axes) < _ENOUGH:
        axes, sigma = shoulders - joints[:, HIPS].mean(1), _TRUNK_SIGMA
        axes = axes[np.isfinite(joints[:, TORSO]).all((1, 2))]
    if not len(axes):
        return unit(-sides[:, 1].mean(0)) if "up" in rig.unknown else stated_up
    axes, degrees = unit(axes), np.degrees(sigma)
    start = axes[((axes @ axes.T).clip(0) ** 16).sum(1).argmax()]  # where most of them point
    starts = [start, *(up for up in (stated_up, unit(-sides[:, 1].mean(0))) if up @ start > _LEAN)]
    seen = (vertical := estimate_vertical(starts, axes, ankles, sides, sigma)).up
    off = degrees_between(stated_up, seen) / degrees
    if "up" not in rig.unknown and off < _STATED_SIGMAS:
        return stated_up

    # People who lie down or lean mislead about up, and then the rest of the world disagrees.
    def tidiness(up: Floats, rival: Floats) -> int:
        floor, roll = _floor(joints, up), np.median(rolls(sides, up))
        level = roll < min(_LEVEL, np.median(rolls(sides, rival)))
        return sum(map(bool, (abs(floor) < AT_ZERO_M, (centres @ up > floor).all(), level)))

    lead = tidiness(stated_up, seen) - tidiness(seen, stated_up)
    if lead > ("up" in rig.unknown) or (
        lead == 0 and off < _CLEAR_SIGMAS and "up" not in rig.unknown
    ):
        return stated_up
    # People who stay in a few places give an estimate that is no better than their lean.
    unsure = min(3 * vertical.sigma_degrees, _CLEAR_SIGMAS * np.degrees(STANDING_SIGMA))
    return snapped(rig, seen, max(_AXIS_SIGMAS * degrees, unsure))


def _floor(joints: Floats, up: Floats) -> float:
    heights = joints @ up
    footed = np.isfinite(heights[:, ANKLES]).any(1)
    if footed.any():
        return float(np.percentile(np.nanmin(heights[footed], axis=1), FLOOR_PERCENTILE)) - ANKLE_M
    return float(np.median(np.nanmin(heights, axis=1))) - _LEG_M
