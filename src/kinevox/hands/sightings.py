"""Hands as single cameras see them: whose they are, and their points in 3D."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from kinevox.body.model import NEUTRAL, segment_indices
from kinevox.core.arrays import Floats, Ints, unit
from kinevox.core.camera import Camera
from kinevox.core.hand import HAND_POINTS
from kinevox.core.skeleton import ELBOWS, SHOULDERS, WRISTS
from kinevox.hands.model import HAND_LENGTH_M

# One hand in one view. It does not say whose it is, so it outlasts a refit of the bodies.
HAND_SIGHTING = np.dtype(
    [
        ("frame", "i8"),
        ("view", "i8"),
        ("slopes", "f4", (HAND_POINTS, 2)),  # as from `Camera.normalised`
        ("depths", "f4", (HAND_POINTS,)),  # metres behind the wrist, for an adult
        ("presence", "f4"),  # the probability that it is a hand
        ("right", "f4"),  # and that it is a right one
    ]
)
# A sighting in the world. Weights are inverse variances, in units of `LATERAL_SIGMA_M`.
LIFTED = np.dtype(
    [
        ("person", "i8"),
        ("side", "i8"),
        ("points", "f8", (HAND_POINTS, 3)),  # from the body's wrist
        ("information", "f8", (3, 3)),  # of each point: high across the ray, and low along it
        ("weight", "f8"),  # across the ray
    ]
)

# Errors of a point, against triangulation from other views: across the ray, and along it. A hand
# of the other side looks the same with its depths negated, which adds the third.
LATERAL_SIGMA_M, _DEPTH_SIGMA_M, _MIRRORED_SIGMA_M = 0.005, 0.013, 0.025
_VARIANCE_PER_ABSENCE = 20  # errors double by a presence of 0.85
# In hand lengths: how far a sighting's wrist is from the body's as a rule, and at most; the least
# and the greatest extent of a hand; and the mean distance within which two sightings are of one.
_WRIST_SIGMA, _MAX_WRIST_OFFSET, _EXTENTS, _SAME_HAND = 0.15, 0.55, (0.2, 1.7), 0.15
_LEAST_PROBABILITY = 0.02  # the network's handedness is wrong more often than it says

_ADULT_ARMS_M = np.linalg.norm(NEUTRAL[segment_indices("forearm", "hand")], axis=1).sum()


def arm_size(joints: Floats) -> Floats:
    """Against an average adult's: (..., 23, 3) to (...). The legs may never have been seen."""
    links = joints[..., np.r_[ELBOWS, WRISTS], :] - joints[..., np.r_[SHOULDERS, ELBOWS], :]
    return np.linalg.norm(links, axis=-1).sum(-1) / _ADULT_ARMS_M


def owners(sightings: np.ndarray, joints: Floats, cameras: Sequence[Camera]) -> Ints:
    """For one frame's sightings (S,) and people (P, 23, 3): twice the person plus the side, or -1.

    A sighting goes to the wrist that explains it best, by distance and handedness, or to none. In
    each view a wrist has at most one, and no two that are kept show the same hand.
    """
    owner = np.full(len(sightings), -1)
    if not (len(sightings) and len(joints)):
        return owner
    rays, centres = _rays(sightings, cameras)
    towards = joints[:, WRISTS].reshape(-1, 3) - centres[:, None]
    # (S, 2 P): a hand length in radians, were it that wrist's.
    lengths = HAND_LENGTH_M * arm_size(joints).repeat(2) / np.linalg.norm(towards, axis=-1)
    offsets = np.linalg.norm(unit(towards) - rays[:, :1], axis=-1) / lengths
    widest = np.linalg.norm(rays[:, :, None] - rays[:, None], axis=-1).max((1, 2))
    extents = widest[:, None] / lengths
    sides = np.tile(np.column_stack([1 - sightings["right"], sightings["right"]]), len(joints))
    likelihood = sightings["presence"][:, None] * sides.clip(_LEAST_PROBABILITY)
    costs = np.where(
        (offsets < _MAX_WRIST_OFFSET) & (_EXTENTS[0] < extents) & (extents < _EXTENTS[1]),
        (offsets / _WRIST_SIGMA) ** 2 / 2 - np.log(likelihood),
        np.inf,
    )
    best, cost = costs.argmin(1), costs.min(1)
    owner[np.isfinite(cost)] = best[np.isfinite(cost)]
    for view in np.unique(sightings["view"]):
        own = np.flatnonzero(sightings["view"] == view)
        for better, worse in combinations(own[np.argsort(cost[own], kind="stable")], 2):
            if owner[better] >= 0 and owner[worse] >= 0:
                apart = np.linalg.norm(rays[better] - rays[worse], axis=-1).mean()
                if (
                    best[better] == best[worse]
                    or apart < _SAME_HAND * lengths[better, best[better]]
                ):
                    owner[worse] = -1
    return owner


def lifted(sightings: np.ndarray, joints: Floats, cameras: Sequence[Camera]) -> np.ndarray:
    """Those of one frame's sightings that have `owners`, at the range of their wrists."""
    owner = owners(sightings, joints, cameras)
    sightings, (person, side) = sightings[owner >= 0], np.divmod(owner[owner >= 0], 2)
    found = np.zeros(len(sightings), LIFTED)
    if not len(found):
        return found
    rays, centres = _rays(sightings, cameras)
    towards = joints[person, WRISTS[side]] - centres
    agreement = np.where(side, sightings["right"], 1 - sightings["right"]).astype(float)
    depths = sightings["depths"] * ((2 * agreement - 1) * arm_size(joints)[person])[:, None]
    ranges = np.linalg.norm(towards, axis=-1, keepdims=True) + depths
    depth_variance = _DEPTH_SIGMA_M**2 + 4 * agreement * (1 - agreement) * _MIRRORED_SIGMA_M**2
    ray = unit(rays.mean(1))
    along = (
        ray[:, :, None] * ray[:, None] * (1 - LATERAL_SIGMA_M**2 / depth_variance)[:, None, None]
    )
    found["person"], found["side"] = person, side
    found["points"] = rays * ranges[..., None] - towards[:, None]
    found["weight"] = 1 / (1 + _VARIANCE_PER_ABSENCE * (1 - sightings["presence"]))
    found["information"] = found["weight"][:, None, None] * (np.eye(3) - along)
    return found


def _rays(sightings: np.ndarray, cameras: Sequence[Camera]) -> tuple[Floats, Floats]:
    """Their directions in the world (S, 21, 3), and their cameras' centres (S, 3)."""
    own = [cameras[view] for view in sightings["view"]]
    axes = np.array([camera.rotation for camera in own])
    rays = unit(sightings["slopes"] @ axes[:, :2] + axes[:, 2:])
    return rays, np.array([camera.centre for camera in own])
