"""Stands a solved rig on the floor: Z up, in metres, with the origin where the people are."""

import numpy as np

from kinevox.calibration.solving.people.bones import SIZE_KINDS
from kinevox.calibration.solving.people.bundle_adjustment import Solution
from kinevox.calibration.solving.rig_state import RigState
from kinevox.calibration.world import expected_size
from kinevox.calibration.world.vertical import ADULT_SHARE, estimate_vertical
from kinevox.core.arrays import Floats, unit
from kinevox.core.skeleton import ADULT_CHAIN_M, ANKLES, BODY, HIPS, SHOULDERS

_SHOULDERS, _HIPS, _ANKLES = np.searchsorted(BODY, [SHOULDERS, HIPS, ANKLES])
# Someone counts as one of the people if seen for this share of the best seen one's poses.
_WELL_SEEN = 0.25
_SAME_SIZE = 0.05  # as a share: one person's size, as measured at different times


def align_to_floor(
    solution: Solution, rough_up: Floats, height: float | None
) -> tuple[RigState, float]:
    """The layout, and the standard deviation of its up in degrees.

    `height` is that of the tallest person, in metres. Without it, the adults are average.
    """
    scale = expected_size(height) / _size(solution, tallest=height is not None)
    points, weight = scale * solution.points, solution.bundle.weight
    footed = solution.seen[..., _ANKLES].sum((1, 2)) > 0
    # Where no feet are seen, the depth network's guesses at them are all that there is.
    points, weight = (points[footed], weight[footed]) if footed.any() else (points, weight)
    ankles, sides = points[:, _ANKLES], solution.layout.rotation[:, :2]
    axes = unit(points[:, [*_SHOULDERS, *_HIPS]].mean(1) - ankles.mean(1))
    starts = unit(np.median(axes, axis=0) + rough_up), unit(np.median(axes, axis=0)), rough_up
    up = (vertical := estimate_vertical(starts, axes, ankles, sides)).up
    centroid = np.average(points.mean(1), axis=0, weights=weight)
    forward = centroid - scale * solution.layout.centres[0]
    right = unit(np.cross(forward, up))
    rotation = np.array([right, np.cross(up, right), up])
    origin = rotation @ centroid
    origin[2] = vertical.floor
    return solution.layout.moved(rotation, -origin / scale, scale), vertical.sigma_degrees


def _size(solution: Solution, tallest: bool) -> float:
    sizes = solution.lengths[:, SIZE_KINDS].sum(1) / ADULT_CHAIN_M
    weight = np.bincount(solution.bundle.person, solution.bundle.weight)
    # Those who are lost and found come back as others, so people are told apart by size.
    alike = np.abs(np.log(sizes[:, None] / sizes)) < _SAME_SIZE / 2
    top = sizes[alike @ weight >= _WELL_SEEN * (alike @ weight).max()].max()
    least = 1 - _SAME_SIZE if tallest else ADULT_SHARE
    counted = (least * top < sizes) & (sizes < (1 + _SAME_SIZE) * top)
    return float(np.average(sizes[counted], weights=weight[counted]))
