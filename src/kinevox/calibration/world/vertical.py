"""Up and the floor, from people who are known in 3D.

They stand upright with their lower foot at one height, and cameras have a level side.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares

from kinevox.core.arrays import Floats, unit
from kinevox.geometry.robust import cauchy_loss

ANKLE_M = 0.08  # above the floor
ADULT_SHARE = 0.82  # of the tallest person's size: whoever is smaller is no adult
# How far a standing body and a camera's sides stray from the vertical.
STANDING_SIGMA, _ROLL_SIGMA = np.radians([4, 3])
_STEP_SIGMA_M = 0.04  # of the lower ankle's height
# Poses in one square of this side share a floor and a lean, and count as one. More squares than
# these tell no more, as a calibration's own errors then outweigh theirs.
_PLACE_M, _INDEPENDENT_LEANS, _INDEPENDENT_STEPS = 0.5, 6, 20
_LEAST_STEPS = 0.1  # enough to give the floor its height
# People may stand on things but never below the floor, so it is looked for this low.
FLOOR_PERCENTILE = 30


def rolls(sides: Floats, up: Floats) -> Floats:
    """(V,) sines of the roll from level or from on its side, by cameras' two axes (V, 2, 3)."""
    return np.abs(sides @ up).min(1)


@dataclass(frozen=True, eq=False)
class Vertical:
    up: Floats  # (3,)
    floor: float  # its height along `up`
    sigma_degrees: float  # of `up`, in its least certain direction


def estimate_vertical(
    starts: Sequence[Floats],
    axes: Floats,
    ankles: Floats,
    sides: Floats,
    lean_sigma: float = STANDING_SIGMA,
) -> Vertical:
    """The likeliest near any of the `starts` (3,), by least squares with a Cauchy loss.

    `axes` (N, 3) are those of upright bodies, and `ankles` (M, 2, 3) those of anyone, if any are
    seen. Feet that travel say more than bodies, which lean as they speed up.
    """
    centroid = ankles.mean((0, 1)) if len(ankles) else np.zeros(3)
    ankles = ankles - centroid
    squares = np.floor(ankles.mean(1) @ _across(starts[0]).T / _PLACE_M + 0.5)
    place, counts = np.unique(squares, axis=0, return_inverse=True, return_counts=True)[1:]
    # A plane fits any three places, be they on a treadmill or a step, so only further ones count.
    checks = np.clip(len(counts) - 3, _LEAST_STEPS, _INDEPENDENT_STEPS)
    steps = np.full(len(counts), checks / max(len(counts), 1))
    leans = np.clip(len(counts) or len(axes), 1, _INDEPENDENT_LEANS) / len(axes)
    weight = np.concatenate([steps, np.full(2 * len(axes), min(leans, 1)), np.ones(len(sides))])

    def fit(start: Floats) -> tuple[float, Vertical]:
        # In each square, a foot that is low enough to be planted stands for all.
        order = np.lexsort(((ankles @ start).min(1), place.ravel()))
        planted = ankles[order[np.cumsum(counts) - counts + counts * FLOOR_PERCENTILE // 100]]
        across = _across(start)

        def sigmas(guess: Floats) -> Floats:
            up = unit(start + guess[:2] @ across)
            heights = ((planted @ up).min(1) - guess[2]) / _STEP_SIGMA_M
            tilts = ((axes - up) @ across.T).ravel() / lean_sigma
            return np.concatenate([heights, tilts, rolls(sides, up) / _ROLL_SIGMA])

        def robust(guess: Floats) -> Floats:
            return np.sign(errors := sigmas(guess)) * np.sqrt(weight * cauchy_loss(errors**2))

        level = np.percentile((planted @ start).min(1), FLOOR_PERCENTILE) if len(planted) else 0
        found = least_squares(robust, [0, 0, level])
        up = unit(start + found.x[:2] @ across)
        variance = np.linalg.eigvalsh(np.linalg.pinv(found.jac.T @ found.jac)[:2, :2]).max()
        floor = float(centroid @ up + found.x[2] - ANKLE_M)
        return found.cost, Vertical(up, floor, float(np.degrees(np.sqrt(variance))))

    return min(map(fit, starts), key=lambda pair: pair[0])[1]


def _across(up: Floats) -> Floats:
    """(2, 3): unit vectors at right angles to it and to each other."""
    return np.linalg.svd(up[None])[2][1:]
