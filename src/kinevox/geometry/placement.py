"""Settles where a person stands and how big they are, from everything that is known.

One view gives the root's ray, and its range for a person of known size. More views, the floor
and the person's track each add a constraint. All are linear in the root and the size, and are
solved by iteratively reweighted least squares with a Cauchy loss.
"""

from dataclasses import dataclass

import numpy as np

from kinevox.core.arrays import Floats
from kinevox.core.jit import dot, kernel, solve3
from kinevox.core.prediction import Prediction
from kinevox.core.skeleton import root
from kinevox.geometry.rays import Rays
from kinevox.geometry.robust import cauchy_weight

# How much adults differ in size, as detectors see them.
ADULT_SIZE_SIGMA = 0.08
# Sizes from a toddler to a very tall adult in a world calibrated somewhat too large.
PLAUSIBLE_SIZES = (0.4, 1.4)
# What a calibration adds to a ray's error, and an uneven or roughly known floor to a foot's height.
_CALIBRATION_M = 0.015
_FLOOR_M = 0.015
# After a first plain step, a constraint that is off by this many sigmas counts half.
_OUTLIER = 2.0
_STEPS = 6


@dataclass(frozen=True, eq=False)
class Placement:
    """A person's place and size."""

    root: Floats  # (3,)
    size: float  # against an average adult
    covariance: Floats  # (3, 3) of the root, given the size


def place(rays: Rays, known: Prediction | None = None, floor: float | None = None) -> Placement:
    """Place the person that all of `rays` are of."""
    # The last frame's error lasts, so it must not count as a new measurement of the same kind.
    spread = np.sqrt(known.spread**2 + 4 * known.covariance.trace()) if known else np.inf
    state, covariance = _solve(
        rays.origin,
        rays.root_direction,
        rays.root_sigma,
        rays.root_range,
        rays.range_sigma,
        rays.drop,
        rays.drop_sigma,
        np.nan if floor is None else floor,
        np.zeros(3) if known is None else root(known.joints),
        spread,
        1.0 if known is None else known.size,
        ADULT_SIZE_SIGMA if known is None else known.size * known.size_sigma,
    )
    size = min(max(float(state[3]), PLAUSIBLE_SIZES[0]), PLAUSIBLE_SIZES[1])
    return Placement(state[:3], size, covariance)


def size_on_floor(rays: Rays, floor: float | None) -> tuple[float, float]:
    """The size, and its sigma as a share, that puts a lone sighting's feet on the floor."""
    descent = float(rays.drop[0] - rays.root_direction[0, 2])
    if floor is not None and descent > 0:
        size = float((rays.origin[0, 2] - floor) / descent / rays.root_range[0])
        if PLAUSIBLE_SIZES[0] < size < PLAUSIBLE_SIZES[1]:
            return size, float(np.hypot(rays.range_sigma[0], rays.drop_sigma[0] / descent))
    return 1.0, np.inf


@kernel
def _constrain(
    system: Floats, state: Floats, row: tuple[float, ...], value: float, sigma: float, robust: bool
) -> None:
    """Add `row @ state = value` to the normal equations, with a Cauchy weight if `robust`."""
    residual = value
    for i in range(4):
        residual -= row[i] * state[i]
    weight = cauchy_weight(robust * residual**2, _OUTLIER * sigma) / sigma**2
    for i in range(4):
        system[i, 4] += weight * row[i] * value
        for j in range(4):
            system[i, j] += weight * row[i] * row[j]


@kernel
def _solve(
    origin: Floats,
    direction: Floats,
    lateral_sigma: Floats,
    unit_range: Floats,
    range_sigma: Floats,
    drop: Floats,
    drop_sigma: Floats,
    floor: float,
    expected: Floats,
    spread: float,
    size: float,
    size_sigma: float,
) -> tuple[Floats, Floats]:
    """The root and size (4,), and the root's covariance."""
    state = np.array([0.0, 0.0, 0.0, size])
    system, covariance = np.zeros((4, 5)), np.zeros((3, 3))
    for step in range(_STEPS):
        robust = step > 0
        system[:] = 0
        scale = max(state[3], PLAUSIBLE_SIZES[0])
        _constrain(system, state, (0.0, 0.0, 0.0, 1.0), size, size_sigma, robust)
        for s in range(len(origin)):
            x, y, z = direction[s, 0], direction[s, 1], direction[s, 2]
            start = dot(origin[s], direction[s])
            reach = scale * unit_range[s]
            sigma = np.hypot(scale * lateral_sigma[s], _CALIBRATION_M)
            for i in range(3):
                d = direction[s, i]
                across = ((i == 0) - d * x, (i == 1) - d * y, (i == 2) - d * z, 0.0)
                _constrain(system, state, across, origin[s, i] - d * start, sigma, robust)
            _constrain(
                system, state, (x, y, z, -unit_range[s]), start, range_sigma[s] * reach, robust
            )
            # Anyone may be off the floor, so it counts only after a first estimate without it.
            if np.isfinite(floor) and step > 0 and len(origin) == 1:
                ground = (-drop[s] * x, -drop[s] * y, 1 - drop[s] * z, 0.0)
                sigma = np.hypot(drop_sigma[s] * reach, _FLOOR_M)
                _constrain(system, state, ground, floor - drop[s] * start, sigma, robust)
        if np.isfinite(spread) and step > 0:
            for i in range(3):
                same = (1.0 * (i == 0), 1.0 * (i == 1), 1.0 * (i == 2), 0.0)
                _constrain(system, state, same, expected[i], spread, robust)
        # The root is linear in the size, which leaves one equation for that.
        at_zero = solve3(system, system[0, 4], system[1, 4], system[2, 4])
        moving = solve3(system, -system[0, 3], -system[1, 3], -system[2, 3])
        pull, stiffness = system[3, 4], system[3, 3]
        for i in range(3):
            pull, stiffness = pull - system[3, i] * at_zero[i], stiffness + system[3, i] * moving[i]
        state[3] = pull / stiffness
        for i in range(3):
            state[i] = at_zero[i] + state[3] * moving[i]
    for i in range(3):
        column = solve3(system, 1.0 * (i == 0), 1.0 * (i == 1), 1.0 * (i == 2))
        covariance[i, 0], covariance[i, 1], covariance[i, 2] = column
    return state, covariance
