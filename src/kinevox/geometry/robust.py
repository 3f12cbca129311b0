"""Robust losses, and their weights for iteratively reweighted least squares.

Each takes squared residuals and a scale in the residuals' unit, in NumPy or in a kernel.
"""

import numpy as np

from kinevox.core.jit import Values, jitable


@jitable
def cauchy_loss(squared: Values, scale: float = 1.0) -> Values:
    """It equals the square for small residuals, and grows as a logarithm past the scale."""
    return scale**2 * np.log1p(squared / scale**2)


@jitable
def cauchy_weight(squared: Values, scale: float = 1.0) -> Values:
    """The derivative of `cauchy_loss`. It is one half at the scale."""
    return 1 / (1 + squared / scale**2)


@jitable
def geman_mcclure_weight(squared: Values, scale: float = 1.0) -> Values:
    """Its loss is bounded, so a far outlier has no influence. It is one quarter at the scale."""
    return cauchy_weight(squared, scale) ** 2
