"""Stands a solved rig on the floor: Z up, in metres, with the origin where the people are."""

import numpy as np
from scipy.optimize import least_squares

from kinevox.calibration.level import ANKLES
from kinevox.calibration.solving.adjustment import Solution
from kinevox.calibration.solving.bones import SIZE_KINDS
from kinevox.calibration.solving.layout import Layout
from kinevox.calibration.world import expected_size
from kinevox.core.arrays import Floats, unit
from kinevox.core.skeleton import ADULT_CHAIN_M, BODY, HIPS, SHOULDERS

_SHOULDERS, _HIPS, _ANKLES = np.searchsorted(BODY, [SHOULDERS, HIPS, ANKLES])
_ANKLE_M = 0.08  # above the floor
_STEP_SIGMA_M = 0.04  # of the lower ankle's height
_LEAN_SIGMA, _ROLL_SIGMA = np.radians([4, 3])  # of a body, and of a camera
# People keep a lean or a level for so long that more poses than these tell no more.
_INDEPENDENT_LEANS, _INDEPENDENT_STEPS = 6, 20
# Someone counts as one of the people if seen for this share of the best seen one's poses.
_WELL_SEEN = 0.25
_SAME_SIZE = 0.05  # as a share: one person's size, as measured at different times
_CHILD = 0.82  # someone below this share of the tallest person's size is no adult


def ground(solution: Solution, rough_up: Floats, height: float | None) -> Layout:
    """`height` is that of the tallest person, in metres. Without it, the adults are average."""
    scale = expected_size(height) / _size(solution, tallest=height is not None)
    points, weight = scale * solution.points, solution.bundle.weight
    footed = solution.seen[..., _ANKLES].sum((1, 2)) > 0
    # Where no feet are seen, the depth network's guesses at them are all that there is.
    weight = weight * (footed if footed.any() else 1) + 1e-9
    up, floor = _up_and_floor(points, weight, rough_up, solution.layout.rotation[:, :2])
    middle = np.average(points.mean(1), axis=0, weights=weight)
    forward = middle - scale * solution.layout.centres[0]
    right = unit(np.cross(forward, up))
    rotation = np.array([right, np.cross(up, right), up])
    origin = rotation @ middle
    origin[2] = floor
    return solution.layout.moved(rotation, -origin / scale, scale)


def _size(solution: Solution, tallest: bool) -> float:
    sizes = solution.lengths[:, SIZE_KINDS].sum(1) / ADULT_CHAIN_M
    weight = np.bincount(solution.bundle.person, solution.bundle.weight)
    # Those who are lost and found come back as others, so people are told apart by size.
    alike = np.abs(np.log(sizes[:, None] / sizes)) < _SAME_SIZE / 2
    top = sizes[alike @ weight >= _WELL_SEEN * (alike @ weight).max()].max()
    counted = (sizes > top * (1 - _SAME_SIZE if tallest else _CHILD)) & (
        sizes < top * (1 + _SAME_SIZE)
    )
    return float(np.average(sizes[counted], weights=weight[counted]))


def _up_and_floor(
    points: Floats, weight: Floats, rough_up: Floats, sides: Floats
) -> tuple[Floats, float]:
    """People stand upright with their lower foot at one height, and cameras have a level side."""
    ankles = points[:, _ANKLES]
    middle = ankles.mean((0, 1))
    axes = unit((points[:, _SHOULDERS].mean(1) + points[:, _HIPS].mean(1)) / 2 - ankles.mean(1))
    across = np.linalg.svd(rough_up[None])[2][1:]
    counts = [
        weight * min(1, most / weight.sum()) for most in (_INDEPENDENT_STEPS, _INDEPENDENT_LEANS)
    ]
    counts.append(np.ones(len(sides)))

    def errors(guess: Floats) -> Floats:
        up = unit(rough_up + guess[:2] @ across)
        steps = (((ankles - middle) @ up).min(1) - guess[2]) / _STEP_SIGMA_M
        leans = np.linalg.norm(axes - up, axis=1) / _LEAN_SIGMA
        sigmas = np.concatenate([steps, leans, np.abs(sides @ up).min(1) / _ROLL_SIGMA])
        return np.sign(sigmas) * np.sqrt(np.concatenate(counts) * np.log1p(sigmas**2))

    start = across @ unit(np.median(axes, axis=0) + rough_up)
    lowest = ((ankles - middle) @ unit(rough_up + start @ across)).min(1)
    *tilt, level = least_squares(errors, [*start, np.percentile(lowest, 30)]).x
    up = unit(rough_up + tilt @ across)
    return up, float(middle @ up + level - _ANKLE_M)
