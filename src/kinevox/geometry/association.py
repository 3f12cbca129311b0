"""Cross-view association in one frame: the costs between sightings, and against tracked people.

A cost is a mean over the body's joints of log(1 + a squared error in sigmas), so that a few
outliers matter little (a Cauchy loss). It is about 0.3 for a true match.
"""

from collections.abc import Sequence

import numpy as np

from kinevox.core.arrays import Floats, Ints
from kinevox.core.jit import dot, kernel, solve3
from kinevox.core.prediction import Prediction
from kinevox.core.skeleton import BODY, JOINTS, LEFT_HIP, RIGHT_HIP
from kinevox.geometry.placement import PLAUSIBLE_SIZES
from kinevox.geometry.rays import Rays, ray_distance, ray_residual, triangulate_rays
from kinevox.geometry.robust import cauchy_loss

# Two sightings that cost more than this are of different people.
SAME_PERSON = 1.0
_NO_MATCH = 100.0
# Errors of the whole person, in range, size or place, cost this for each squared sigma. Past the
# gate the joints are not worth comparing.
_CHI2_COST = 0.035
_CHI2_GATE = 50.0
_UNDECIDED_JOINTS = 0.5
_GUESSED_JOINT_WEIGHT = 0.05
# What a calibration adds to the gap between two sightings, and what cameras that fire a little
# apart add to the gap at each joint.
_SHIFT_M = 0.05
_JOINT_GAP_M = 0.025
# Real bodies and detectors stray further from the depth network's answers than synthetic ones.
_DEPTH_SLACK = 1.3
_RANGE_SLACK = 0.03
_ANY_SIZE_SIGMA = 0.25
# How far a limb may stray from where the person's track expects it.
_LIMB_SPREAD_M = 0.05
# A sighting whose root passes further than this from a prediction's is not worth comparing.
_PREDICTION_GATE_M = 1.5


class Pairs:
    """Sightings against each other: their rays' crossings, and the poses that each gives alone.

    Most pairs in a crowd are never asked about, so they hold NaN until they are compared.
    """

    def __init__(self, rays: Rays) -> None:
        self._rays, shape = rays, (len(rays), len(rays))
        self._range_sigma = (
            np.hypot(_DEPTH_SLACK * rays.range_sigma, _RANGE_SLACK) * rays.root_range
        )
        self.cost = np.full(shape, np.nan)  # symmetric; infinite within a view
        self.root_range = np.zeros(shape)  # the triangulated range along the first's root ray

    def compare(self, first: Ints, second: Ints) -> None:
        """Each of some rows with each of some others."""
        rays = self._rays
        _compare(
            first,
            second,
            rays.view,
            rays.origin,
            rays.direction,
            rays.confidence,
            rays.lateral_sigma,
            rays.depth,
            rays.depth_sigma,
            rays.root_direction,
            rays.root_sigma,
            rays.root_range,
            self._range_sigma,
            self.cost,
            self.root_range,
        )


def prediction_costs(predictions: Sequence[Prediction], rays: Rays) -> Floats:
    """(P, S): compare each person's expected joints and range with each sighting."""
    return _prediction_costs(
        np.array([prediction.joints for prediction in predictions]),
        np.array([prediction.size for prediction in predictions]),
        np.array([prediction.spread for prediction in predictions]),
        rays.origin,
        rays.direction,
        rays.confidence,
        rays.lateral_sigma,
        rays.root_direction,
        rays.root_range,
        rays.range_sigma,
    )


@kernel
def _prediction_costs(
    joints: Floats,
    size: Floats,
    spread: Floats,
    origin: Floats,
    direction: Floats,
    confidence: Floats,
    lateral_sigma: Floats,
    root_direction: Floats,
    unit_range: Floats,
    range_sigma: Floats,
) -> Floats:
    costs = np.zeros((len(joints), len(origin)))
    for p in range(len(joints)):
        root = (joints[p, LEFT_HIP] + joints[p, RIGHT_HIP]) / 2
        prior_variance = spread[p] ** 2 + (size[p] * _LIMB_SPREAD_M) ** 2
        for s in range(len(origin)):
            along, squared = ray_residual(root, origin[s], direction[s, LEFT_HIP])
            reach = np.sqrt(along**2 + squared)
            lateral = ray_distance(root, origin[s], root_direction[s])
            if along <= 0 or lateral > _PREDICTION_GATE_M + 3 * spread[p]:
                costs[p, s] = _NO_MATCH
                continue
            total = weights = 0.0
            for k in BODY:
                squared = ray_residual(joints[p, k], origin[s], direction[s, k])[1]
                total += confidence[s, k] * cauchy_loss(
                    squared / 2 / (prior_variance + (size[p] * lateral_sigma[s, k]) ** 2)
                )
                weights += confidence[s, k]
            variance = (
                (_DEPTH_SLACK * range_sigma[s]) ** 2
                + (2 * _RANGE_SLACK) ** 2
                + (spread[p] / reach) ** 2
            )
            chi2 = np.log(reach / (size[p] * unit_range[s])) ** 2 / variance
            costs[p, s] = total / weights + _CHI2_COST * chi2
    return costs


@kernel
def _compare(
    first: Ints,
    second: Ints,
    view: Ints,
    origin: Floats,
    direction: Floats,
    confidence: Floats,
    lateral_sigma: Floats,
    depth: Floats,
    depth_sigma: Floats,
    root_direction: Floats,
    root_sigma: Floats,
    unit_range: Floats,
    range_sigma: Floats,
    cost: Floats,
    ranges: Floats,
) -> None:
    matrix, shift = np.zeros((3, 3)), np.zeros(3)
    gap, weight = np.zeros((JOINTS, 3)), np.zeros(JOINTS)
    for a in first:
        for b in second:
            if not np.isnan(cost[a, b]):
                continue
            cost[a, b] = cost[b, a] = np.inf
            if view[a] == view[b]:
                continue
            # The two ranges and the one size that best bring the two roots together.
            for i in range(3):
                shift[i] = origin[b, i] - origin[a, i]
            cosine = dot(root_direction[a], root_direction[b])
            reach_a, reach_b = dot(root_direction[a], shift), -dot(root_direction[b], shift)
            precision = 1 / (root_sigma[a] ** 2 + root_sigma[b] ** 2 + _SHIFT_M**2)
            own_a, own_b, usual = range_sigma[a] ** -2, range_sigma[b] ** -2, _ANY_SIZE_SIGMA**-2
            matrix[0, 0], matrix[1, 1] = precision + own_a, precision + own_b
            matrix[0, 1] = -precision * cosine
            matrix[0, 2], matrix[1, 2] = -own_a * unit_range[a], -own_b * unit_range[b]
            matrix[2, 2] = own_a * unit_range[a] ** 2 + own_b * unit_range[b] ** 2 + usual
            range_a, range_b, size = solve3(matrix, precision * reach_a, precision * reach_b, usual)
            if not PLAUSIBLE_SIZES[0] < size < PLAUSIBLE_SIZES[1] or min(range_a, range_b) <= 0:
                continue
            chi2 = own_a * (range_a / size - unit_range[a]) ** 2 + usual * (size - 1) ** 2
            chi2 += own_b * (range_b / size - unit_range[b]) ** 2
            for i in range(3):
                shift[i] = origin[a, i] + range_a * root_direction[a, i]
                shift[i] -= origin[b, i] + range_b * root_direction[b, i]
            if chi2 + precision * dot(shift, shift) > _CHI2_GATE:
                continue
            # A calibration's error moves a whole sighting, so that shift is charged only once.
            shift[:] = 0
            for k in BODY:
                weight[k] = min(confidence[a, k], confidence[b, k]) + _GUESSED_JOINT_WEIGHT
                for i in range(3):
                    gap[k, i] = origin[a, i] + direction[a, k, i] * (range_a + size * depth[a, k])
                    gap[k, i] -= origin[b, i] + direction[b, k, i] * (range_b + size * depth[b, k])
                    shift[i] += weight[k] * gap[k, i]
            weights = weight.sum()
            shift /= weights
            chi2 += dot(shift, shift) / _SHIFT_M**2
            total = 0.0
            for k in BODY:
                along_a = (_DEPTH_SLACK * size * depth_sigma[a, k]) ** 2
                along_b = (_DEPTH_SLACK * size * depth_sigma[b, k]) ** 2
                for i in range(3):
                    gap[k, i] -= shift[i]
                lateral = size * (lateral_sigma[a, k] ** 2 + lateral_sigma[b, k] ** 2)
                lateral += _JOINT_GAP_M**2
                joint_chi2 = triangulate_rays(
                    gap[k], direction[a, k], direction[b, k], lateral, along_a, along_b
                )[0]
                total += float(weight[k]) * cauchy_loss(joint_chi2 / 3)
            # Sightings that share few joints can prove little either way.
            total += _UNDECIDED_JOINTS * SAME_PERSON
            cost[a, b] = cost[b, a] = total / (weights + _UNDECIDED_JOINTS) + _CHI2_COST * chi2
            ranges[a, b], ranges[b, a] = range_a, range_b
