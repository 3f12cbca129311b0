"""Table cells for figures that were measured with several seeds."""

import numpy as np


def spread(values, signed=False):
    """The mean and the standard deviation."""
    return f"{np.mean(values):{'+' * signed}.1f} ± {np.std(values, ddof=1):.1f}"
