"""Up and the floor, from people who are known in 3D.

They stand upright with their lower foot at one height, and cameras have a level side.
"""

import numpy as np
from scipy.optimize import least_squares

from kinevox.core.arrays import Floats, unit
from kinevox.geometry.robust import cauchy_loss

ANKLE_M = 0.08  # above the floor
ADULT_SHARE = 0.82  # of the tallest person's size: whoever is smaller is no adult
# How far a standing body and a camera's sides stray from the vertical.
STANDING_SIGMA, _ROLL_SIGMA = np.radians([4, 3])
_STEP_SIGMA_M = 0.04  # of the lower ankle's height
# People keep a lean or a level for so long that more poses than these tell no more.
_INDEPENDENT_LEANS, _INDEPENDENT_STEPS = 6, 20
# People may stand on things but never below the floor, so it is looked for this low.
FLOOR_PERCENTILE = 30


def rolls(sides: Floats, up: Floats) -> Floats:
    """(V,) sines of the roll from level or from on its side, by cameras' two axes (V, 2, 3)."""
    return np.abs(sides @ up).min(1)


def up_and_floor(
    start: Floats,
    axes: Floats,
    ankles: Floats,
    weight: Floats,
    sides: Floats,
    lean_sigma: float = STANDING_SIGMA,
) -> tuple[Floats, float]:
    """The likeliest up near `start` (3,), and the floor's height along it.

    A pose has a unit axis (N, 3), ankles (N, 2, 3) and a weight (N,). Poses whose feet are unseen
    may all have their ankles at one point, and then say nothing of a floor.
    """
    centroid, across = ankles.mean((0, 1)), np.linalg.svd(start[None])[2][1:]
    steps, leans = (
        weight * min(1, most / weight.sum()) for most in (_INDEPENDENT_STEPS, _INDEPENDENT_LEANS)
    )
    counts = np.concatenate([steps, leans, np.ones(len(sides))])

    def lower(up: Floats) -> Floats:
        return ((ankles - centroid) @ up).min(1)

    def errors(guess: Floats) -> Floats:
        up = unit(start + guess[:2] @ across)
        sigmas = np.concatenate(
            [
                (lower(up) - guess[2]) / _STEP_SIGMA_M,
                np.linalg.norm(axes - up, axis=1) / lean_sigma,
                rolls(sides, up) / _ROLL_SIGMA,
            ]
        )
        return np.sign(sigmas) * np.sqrt(counts * cauchy_loss(sigmas**2))

    *tilt, level = least_squares(errors, [0, 0, np.percentile(lower(start), FLOOR_PERCENTILE)]).x
    up = unit(start + tilt @ across)
    return up, float(centroid @ up + level - ANKLE_M)
