"""Puts left and right back where a network has taken a person's front for their back."""

import numpy as np

from kinevox.core.arrays import Floats
from kinevox.core.skeleton import BODY, JOINTS, MIRROR
from kinevox.detectors.interface import Pose

# The sides are swapped only if that at least halves the mean distance to the expected joints.
# Seen from the side, both labellings fit about as well, and the network's own stands.
_SWAP_GAIN = 0.5


def with_sides_of(pose: Pose, expected: Floats) -> Pose:
    """The pose, labelled to match `expected` (23, 2). Swapping voids its depths."""
    straight, swapped = (
        pose.confidence[BODY] @ np.linalg.norm(pose.keypoints[BODY] - expected[joints], axis=1)
        for joints in (BODY, MIRROR[BODY])
    )
    if swapped >= _SWAP_GAIN * straight:
        return pose
    no_depth = np.full(JOINTS, np.nan)
    return Pose(pose.next_crop, pose.keypoints[MIRROR], pose.confidence[MIRROR], no_depth, no_depth)
