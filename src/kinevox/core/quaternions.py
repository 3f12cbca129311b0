"""Products of long series of rotations, which SciPy's `*` takes one at a time."""

from functools import reduce

import numpy as np
from scipy.spatial.transform import Rotation

from kinevox.core.arrays import Floats


def composed(*rotations: Rotation) -> Rotation:
    """`a * b * ...`, of single rotations or of equally many."""
    return Rotation.from_quat(reduce(_product, (each.as_quat().T for each in rotations)).T)


def _product(first: Floats, second: Floats) -> Floats:
    """Hamilton's, of quaternions (4, ...) as x, y, z, w."""
    (x1, y1, z1, w1), (x2, y2, z2, w2) = first, second
    return np.array(
        [
            w1 * x2 + x1 * w2 + y1 * z2 - z1 * y2,
            w1 * y2 - x1 * z2 + y1 * w2 + z1 * x2,
            w1 * z2 + x1 * y2 - y1 * x2 + z1 * w2,
            w1 * w2 - x1 * x2 - y1 * y2 - z1 * z2,
        ]
    )
