"""How well two sightings, or a sighting and a known person, fit being the same person.

A cost is a mean over the body's joints of log(1 + a squared error in sigmas), so that a few
wild joints matter little. It is about 0.3 for a true match.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kinevox.core.arrays import Floats, Ints
from kinevox.core.jit import kernel, solve3
from kinevox.core.prediction import Prediction
from kinevox.core.skeleton import BODY, root
from kinevox.voxel.placement import PLAUSIBLE_SIZES
from kinevox.voxel.rays import Rays

# Two sightings that cost more than this are of different people.
SAME_PERSON = 1.0
# What a calibration, and cameras that fire a little apart, add to the gap between two rays.
_RIG_M = 0.03
# Real bodies and detectors stray further from the depth network's answers than synthetic ones.
_DEPTH_SLACK = 1.3
_RANGE_SLACK = 0.03
_ANY_SIZE_SIGMA = 0.25
# How far a limb may stray from where the person's track expects it.
_LIMB_SPREAD_M = 0.05


@dataclass(frozen=True, eq=False)
class Pairs:
    """Every sighting against every other."""

    cost: Floats  # (S, S), symmetric; infinite within a view
    root_range: Floats  # (S, S) where along the first's root ray the two would meet


def pair_up(rays: Rays) -> Pairs:
    """Compare the rays' crossings, and the 3D poses that each view gives alone."""
    return Pairs(
        *_pair_up(
            rays.view,
            rays.origin,
            rays.direction,
            rays.confidence,
            rays.miss_sigma,
            rays.depth,
            rays.depth_sigma,
            rays.root_direction,
            rays.root_sigma,
            rays.root_range,
            np.hypot(_DEPTH_SLACK * rays.range_sigma, _RANGE_SLACK) * rays.root_range,
        )
    )


def prediction_costs(predictions: Sequence[Prediction], rays: Rays) -> Floats:
    """(P, S): compare each person's expected joints and range with each sighting."""
    joints = np.array([prediction.joints for prediction in predictions])
    size, spread = np.array([(p.size, p.spread) for p in predictions]).T[..., None]
    variance = (size[..., None] * rays.miss_sigma) ** 2 + (
        spread**2 + (size * _LIMB_SPREAD_M) ** 2
    )[..., None]
    errors = np.log1p(rays.misses(joints) ** 2 / (2 * variance))[..., BODY]
    weight = rays.confidence[:, BODY]
    ranges = np.linalg.norm(root(joints)[:, None] - rays.origin, axis=-1)
    range_variance = (
        (_DEPTH_SLACK * rays.range_sigma) ** 2 + (2 * _RANGE_SLACK) ** 2 + (spread / ranges) ** 2
    )
    range_error = np.log(ranges / (size * rays.root_range)) ** 2 / range_variance
    return (errors * weight).sum(-1) / weight.sum(-1) + 0.04 * range_error


@kernel
def _pair_up(
    view: Ints,
    origin: Floats,
    direction: Floats,
    confidence: Floats,
    miss: Floats,
    depth: Floats,
    depth_sigma: Floats,
    root_direction: Floats,
    root_miss: Floats,
    unit_range: Floats,
    range_sigma: Floats,
) -> tuple[Floats, Floats]:
    count = len(view)
    cost, ranges = np.full((count, count), np.inf), np.zeros((count, count))
    matrix, gap = np.zeros((3, 3)), np.zeros(3)
    for a in range(count):
        for b in range(a + 1, count):
            if view[a] == view[b]:
                continue
            # The two ranges and the one size that best bring the two roots together.
            cosine = reach_a = reach_b = 0.0
            for i in range(3):
                cosine += root_direction[a, i] * root_direction[b, i]
                reach_a += root_direction[a, i] * (origin[b, i] - origin[a, i])
                reach_b += root_direction[b, i] * (origin[a, i] - origin[b, i])
            meet = 1 / (root_miss[a] ** 2 + root_miss[b] ** 2 + _RIG_M**2)
            own_a, own_b, usual = (
                1 / range_sigma[a] ** 2,
                1 / range_sigma[b] ** 2,
                _ANY_SIZE_SIGMA**-2,
            )
            matrix[0, 0], matrix[1, 1], matrix[0, 1] = meet + own_a, meet + own_b, -meet * cosine
            matrix[0, 2], matrix[1, 2] = -own_a * unit_range[a], -own_b * unit_range[b]
            matrix[2, 2] = own_a * unit_range[a] ** 2 + own_b * unit_range[b] ** 2 + usual
            range_a, range_b, size = solve3(matrix, meet * reach_a, meet * reach_b, usual)
            if not PLAUSIBLE_SIZES[0] < size < PLAUSIBLE_SIZES[1] or min(range_a, range_b) <= 0:
                continue
            strain = own_a * (range_a / size - unit_range[a]) ** 2 + usual * (size - 1) ** 2
            strain += own_b * (range_b / size - unit_range[b]) ** 2
            # Sightings that share few joints can prove little either way.
            total, weights = 0.5 * SAME_PERSON, 0.5
            for k in BODY:
                ray_a, ray_b = direction[a, k], direction[b, k]
                across = size * (miss[a, k] ** 2 + miss[b, k] ** 2) + _RIG_M**2
                along_a = (_DEPTH_SLACK * size * depth_sigma[a, k]) ** 2
                along_b = (_DEPTH_SLACK * size * depth_sigma[b, k]) ** 2
                for i in range(3):
                    gap[i] = origin[a, i] + ray_a[i] * (range_a + size * depth[a, k])
                    gap[i] -= origin[b, i] + ray_b[i] * (range_b + size * depth[b, k])
                    for j in range(i, 3):
                        matrix[i, j] = along_a * ray_a[i] * ray_a[j] + along_b * ray_b[i] * ray_b[j]
                    matrix[i, i] += across
                x, y, z = solve3(matrix, gap[0], gap[1], gap[2])
                weight = min(confidence[a, k], confidence[b, k]) + 0.05
                total += weight * np.log1p((x * gap[0] + y * gap[1] + z * gap[2]) / 3)
                weights += weight
            cost[a, b] = cost[b, a] = total / weights + 0.03 * strain
            ranges[a, b], ranges[b, a] = range_a, range_b
    return cost, ranges
