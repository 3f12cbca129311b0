"""People keep the lengths of their bones, which holds a rig in shape where rays alone do not.

Rays cannot tell two cameras' focal lengths if their axes cross, nor a deep small subject from a
wide angle between the cameras. Only the true rig keeps a limb's length as it rotates.
"""

import numpy as np

from kinevox.core.skeleton import ANKLES, BODY, ELBOWS, HIPS, KNEES, SHOULDERS, WRISTS

# A kind of bone: its pairs of joints, an average adult's length in metres, and the share by which
# a detector's idea of it changes as the person moves.
_KINDS = (
    (np.column_stack([SHOULDERS, ELBOWS]), 0.29, 0.06),
    (np.column_stack([ELBOWS, WRISTS]), 0.26, 0.06),
    (np.column_stack([HIPS, KNEES]), 0.42, 0.05),
    (np.column_stack([KNEES, ANKLES]), 0.41, 0.05),
    (np.column_stack([SHOULDERS, HIPS]), 0.52, 0.06),
    (SHOULDERS[None], 0.35, 0.10),
    (HIPS[None], 0.21, 0.12),
)
KINDS = len(_KINDS)
KIND = np.array([kind for kind, (pairs, _, _) in enumerate(_KINDS) for _ in pairs])
ENDS = np.searchsorted(BODY, [pair for pairs, _, _ in _KINDS for pair in pairs])  # (12, 2)
SIGMA = np.array([sigma for _, _, sigma in _KINDS])[KIND]
LOG_LENGTHS = np.log([length for _, length, _ in _KINDS])
# (12, 13): from joints to bones.
INCIDENCE = np.eye(len(BODY))[ENDS[:, 0]] - np.eye(len(BODY))[ENDS[:, 1]]
# The inverse covariance of one person's log lengths: they differ in build, and far more in size.
BUILD = np.linalg.inv(0.15**2 * np.eye(KINDS) + 0.25**2)
# Shoulder to hip to knee to ankle, as `body_size` has it.
SIZE_KINDS = [2, 3, 4]
