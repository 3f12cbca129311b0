"""Split-half validation: how far a solved rig can be trusted, with no truth to compare it with.

A fit's covariance knows only noise. A wrong lens model or a detector's bias gives a small
reprojection error all the same, but a different rig in each part of the area.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial import procrustes

from kinevox.calibration.solving.people.bundle import Bundle
from kinevox.calibration.solving.people.bundle_adjustment import Solution, adjust
from kinevox.calibration.solving.people.lifting import LiftedPoses
from kinevox.calibration.solving.priors import Priors
from kinevox.core.arrays import Floats, Mask

_ITERATIONS = 8


def split_half_error(views: Sequence[LiftedPoses], solution: Solution, priors: Priors) -> float:
    """The median error that the rig gives a joint, in the solution's unit.

    The rig is fitted to each half of the area. Each of those triangulates everyone, and the error
    is half of the distance that is left after a similarity alignment.
    """
    bundle, places = solution.bundle, solution.points.mean(1)
    places = places - places.mean(0)
    order = np.argsort(places @ np.linalg.svd(places, full_matrices=False)[2][0])
    first = np.zeros(len(bundle), bool)
    first[order] = np.cumsum(bundle.weight[order]) < bundle.weight.sum() / 2
    first[order[0]] = True

    def joints(half: Mask) -> Floats:
        people = np.unique(bundle.person[half], return_inverse=True)[1]
        own = Bundle(bundle.rows[half], bundle.weight[half], people)
        layout = adjust(views, own, solution.layout, priors, _ITERATIONS).layout
        held = replace(priors, poses=layout, usual_zoom=None)
        return adjust(views, bundle, layout, held, 1).points[solution.seen.any(1)]

    one, other = joints(first), joints(~first)
    distances = np.linalg.norm(np.subtract(*procrustes(one, other)[:2]), axis=1)
    return float(np.median(distances) * np.linalg.norm(one - one.mean(0)) / 2)
