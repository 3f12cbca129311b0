"""A person's assigned sightings, and the `Person` that their joints make of them."""

from dataclasses import dataclass

import numpy as np

from kinevox.core.arrays import Floats, Ints
from kinevox.core.jit import distance, kernel
from kinevox.core.person import Person
from kinevox.core.prediction import Prediction
from kinevox.core.sighting import Sightings
from kinevox.core.skeleton import JOINTS, body_size, root
from kinevox.geometry.placement import Placement, size_on_floor
from kinevox.geometry.rays import Rays, ray_distance
from kinevox.geometry.triangulation import refine, uncross

# A ray supports its joint if it passes this near, for an average adult.
_SUPPORT_M = 0.08
# One confident ray gives a joint this much, as it leaves the depth open. None gives the least.
_ONE_RAY_CONFIDENCE = 0.65
_GUESS_CONFIDENCE = 0.1
_TRIANGULATED_SIZE_SIGMA = 0.03


@dataclass(frozen=True, eq=False)
class Candidate:
    """Known from a track, or proposed by the Human Detection Network."""

    rays: Rays  # their own
    sightings: Sightings  # that those came from
    rows: Ints  # (V,) as in `Person`
    mirrored: bool
    placement: Placement
    box: Floats  # (4,) metres from the root to the low x, low y, high x and high y sides
    known: Prediction | None

    def person(self, joints: Floats, floor: float | None, *, refined: bool) -> Person:
        """Given the Joint Localization Network's joints (23, 3)."""
        rays, size, known = self.rays, self.placement.size, self.known
        if refined:
            rays = uncross(rays, joints)
            joints = refine(joints, rays, size)
        confidence, views = _support(joints, rays.origin, rays.direction, rays.confidence, size)
        if len(rays) > 1:
            size, size_sigma = float(body_size(joints)), _TRIANGULATED_SIZE_SIGMA
        else:
            size, size_sigma = size_on_floor(rays, floor)
        return Person(
            joints=joints,
            root_covariance=self.placement.covariance,
            confidence=confidence,
            views=views,
            sightings=self.sightings,
            rows=self.rows,
            track=known.track if known else None,
            size=size,
            size_sigma=size_sigma,
            assumed_size=self.placement.size,
            ground=_ground(root(joints), rays.origin, rays.drop, rays.drop_sigma),
            vetoed=False,
            mirrored=self.mirrored,
        )


@kernel
def _support(
    joints: Floats, origin: Floats, direction: Floats, confidence: Floats, size: float
) -> tuple[Floats, Ints]:
    """Each joint's confidence, and how many rays pass near it."""
    unsupported, views = np.ones(JOINTS), np.zeros(JOINTS, np.int64)
    for s in range(len(origin)):
        for k in range(JOINTS):
            near = ray_distance(joints[k], origin[s], direction[s, k]) < _SUPPORT_M * size
            if near and confidence[s, k] > 0:
                unsupported[k] *= 1 - _ONE_RAY_CONFIDENCE * confidence[s, k]
                views[k] += 1
    return np.maximum(1 - unsupported, _GUESS_CONFIDENCE), views


@kernel
def _ground(hips: Floats, origin: Floats, drop: Floats, drop_sigma: Floats) -> float:
    """The height of what a person stands on, as the mean of what each view says."""
    total = weights = 0.0
    for s in range(len(origin)):
        reach = distance(hips, origin[s])
        weight = (drop_sigma[s] * reach) ** -2
        total, weights = total + weight * drop[s] * reach, weights + weight
    return hips[2] - total / weights
