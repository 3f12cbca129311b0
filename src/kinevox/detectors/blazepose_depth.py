"""How far BlazePose's joint depths can be trusted. Training needs this without the networks."""

import numpy as np

from kinevox.core.arrays import Floats
from kinevox.core.skeleton import (
    ANKLES,
    BIG_TOES,
    ELBOWS,
    FACE,
    HEELS,
    HIPS,
    JOINTS,
    KNEES,
    SHOULDERS,
    SMALL_TOES,
    WRISTS,
)

# Each joint's root-mean-square depth error in metres, against triangulation. The error grows as
# confidence falls, by the factors below at confidences of 0 and 1.
_DEPTH_SIGMA_M = np.empty(JOINTS)
_DEPTH_SIGMA_M[[*FACE, *HEELS]] = 0.13
_DEPTH_SIGMA_M[[*SHOULDERS, *KNEES]] = 0.10
_DEPTH_SIGMA_M[ELBOWS] = 0.15
_DEPTH_SIGMA_M[WRISTS] = 0.19
_DEPTH_SIGMA_M[HIPS] = 0.03
_DEPTH_SIGMA_M[ANKLES] = 0.12
_DEPTH_SIGMA_M[[*BIG_TOES, *SMALL_TOES]] = 0.17
_DEPTH_SIGMA_FACTORS = (1.7, 0.8)


def depth_sigma(confidence: Floats) -> Floats:
    """(..., 23) metres."""
    return _DEPTH_SIGMA_M * np.interp(confidence, (0, 1), _DEPTH_SIGMA_FACTORS)
