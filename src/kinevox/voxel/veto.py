"""Tells false people from real ones, by what the other cameras and the other people say."""

from collections.abc import Sequence

import numpy as np

from kinevox.core.arrays import Floats, Ints, Mask
from kinevox.core.person import Person
from kinevox.core.rig import Rig
from kinevox.core.skeleton import BODY, root
from kinevox.voxel.rays import Rays

# A detector cannot be blamed for missing someone at the picture's edge, or a few pixels tall.
_EDGE_M = 0.3
_SMALLEST_ADULT_PX = 30
# Someone hides a place if they stand this much nearer, and this close to the line of sight.
_IN_FRONT_M = 0.2
_HIDING_M = 0.35
_OBJECTIONS_PER_AGREEING_VIEW = 4
# Sightings that lie this close to a better-seen person's joints are that person again.
_DOUBLE_M = 0.11
# So are these, if that person stands in the same place and was missed in just those views.
_POOR_DOUBLE_M = 0.28
_SAME_PLACE_M = 0.6


def vetoed(people: Sequence[Person], rig: Rig, views: Ints) -> Mask:
    """(P,): the people whom the `views` that have data contradict.

    A camera objects when it has a clear view of a person's place and sighted nobody there. One
    objection outweighs one sighting, but sightings that agree are rarely chance, and furniture
    hides people too.
    """
    joints = np.array([person.joints for person in people])
    seen_by = np.array([person.rows >= 0 for person in people])
    middles = (root(joints) + joints[:, 5:7].mean(1)) / 2
    inside = np.array([rig.cameras[view].margin(middles) for view in views]).T > _EDGE_M
    sight = middles[:, None] - rig.centres[views]
    ranges = np.linalg.norm(sight, axis=-1)
    focal = np.array([rig.cameras[view].matrix[1, 1] for view in views])
    along = np.einsum("pvi,qvi->pqv", sight / ranges[..., None], sight)
    in_the_way = (
        (along > 0)
        & (along < ranges[:, None] - _IN_FRONT_M)
        & (ranges**2 - along**2 < _HIDING_M**2)
    )
    hidden = (in_the_way & seen_by[:, views]).any(1)
    clear = inside & ~hidden & (1.7 * focal / ranges > _SMALLEST_ADULT_PX)
    return (clear & ~seen_by[:, views]).sum(1) > _OBJECTIONS_PER_AGREEING_VIEW * (
        seen_by.sum(1) - 1
    )


def is_double(rays: Rays, joints: Floats, size: float, better: Sequence[Person]) -> bool:
    """Whether a person's rays and joints are only more of someone who was seen `better`."""
    if not better:
        return False
    others = np.array([other.joints for other in better])
    weight = rays.confidence[:, BODY]
    misses = np.minimum(rays.misses(others)[..., BODY] / size, _SAME_PLACE_M)
    miss = (misses * weight).sum((1, 2)) / weight.sum()
    lacks_them = np.array([(other.rows[rays.view] < 0).all() for other in better])
    same_place = np.linalg.norm(root(others) - root(joints), axis=1) < _SAME_PLACE_M * size
    return bool((miss < np.where(lacks_them & same_place, _POOR_DOUBLE_M, _DOUBLE_M)).any())
