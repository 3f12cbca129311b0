"""The nearest rotation to a matrix, by SVD: the orthogonal Procrustes problem (Kabsch)."""

import numpy as np

from kinevox.core.arrays import Floats


def nearest_rotation(matrices: Floats) -> Floats:
    """(..., 3, 3), never a reflection. That of `a.T @ b` rotates the rows of `b` onto `a`'s.

    SciPy's `align_vectors` does the same, but for one set of points at a time.
    """
    left, _, right = np.linalg.svd(matrices)
    left[..., 2] *= np.sign(np.linalg.det(left @ right))[..., None]
    return left @ right
