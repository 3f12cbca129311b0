"""Tells two crops that landed on one person from two people who overlap."""

from collections.abc import Sequence

import numpy as np

from kinevox.core.skeleton import BODY, MIRROR
from kinevox.detectors.interface import Pose

# Two readings of a joint coincide within this share of the crop's height: about 12 cm.
_SAME_JOINT = 0.055
# Two poses are one person if this share of their confidence lies on joints that coincide. People
# who overlap share a joint or two; readings of one person differ in a hidden limb or two.
_SAME_PERSON = 0.5


def distinct(poses: Sequence[Pose]) -> list[int]:
    """The indices of the poses that do not repeat an earlier one."""
    kept: list[int] = []
    for index, pose in enumerate(poses):
        if not any(same_person(pose, poses[other]) for other in kept):
            kept.append(index)
    return kept


def same_person(a: Pose, b: Pose) -> bool:
    """Left and right do not count, as a network often takes a person's back for their front."""
    if a.view != b.view:
        return False
    reach = _SAME_JOINT * max(a.next_crop.height, b.next_crop.height)
    twins = np.stack([BODY, MIRROR[BODY]])
    near = (np.linalg.norm(a.keypoints[BODY] - b.keypoints[twins], axis=-1) < reach).any(0)
    weights = a.confidence[BODY]
    return bool(weights @ near > _SAME_PERSON * weights.sum())
