"""Tells two crops that landed on one person from two people who overlap."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from kinevox.core.arrays import Floats
from kinevox.core.skeleton import BODY, FACE, MIRROR, TORSO
from kinevox.detectors.crop import Crop
from kinevox.detectors.interface import Pose

# Two readings of a joint coincide within this share of the crop's height: about 12 cm.
_SAME_JOINT = 0.055
# Two poses are one person if this share of their confidence lies on joints that coincide. People
# who overlap share a joint or two; readings of one person differ in a hidden limb or two.
_SAME_PERSON = 0.5
# A body's parts, and how far each reaches beyond its joints as a share of the crop's height.
_PARTS = (FACE, TORSO, (5, 7), (7, 9), (6, 8), (8, 10), (11, 13), (13, 15), (12, 14), (14, 16))
_FLESH = 0.04
_OCTAGON = np.array([(np.cos(angle), np.sin(angle)) for angle in np.arange(8) * np.pi / 4])


def distinct(poses: Sequence[Pose]) -> list[int]:
    """The indices of the poses that do not repeat an earlier one."""
    kept: list[int] = []
    for index, pose in enumerate(poses):
        if not any(_same_person(pose, poses[other]) for other in kept):
            kept.append(index)
    return kept


def intruders(
    crops: Sequence[Crop], poses: Sequence[Pose | None], known: Sequence[Pose]
) -> dict[int, Crop]:
    """By index, the crops whose pose is somebody else's, with that person erased.

    A person belongs to a known pose, or else to the crop that framed them best.
    """
    read = {index: pose for index, pose in enumerate(poses) if pose}
    owners, found = list(known), {}
    for index in sorted(read, key=lambda i: crops[i].drift_to(read[i].next_crop)):
        if owner := next((other for other in owners if _same_person(read[index], other)), None):
            found[index] = without(crops[index], [owner])
        else:
            owners.append(read[index])
    return found


def without(crop: Crop, people: Sequence[Pose]) -> Crop:
    """The crop with those of `people` who are in its view painted out."""
    outlines = (part for pose in people if pose.view == crop.view for part in _silhouette(pose))
    return replace(crop, erased=tuple(outlines))


def _silhouette(pose: Pose) -> tuple[Floats, ...]:
    around = pose.keypoints[:, None] + _FLESH * pose.next_crop.height * _OCTAGON
    parts = (around[list(part)].reshape(-1, 2).astype(np.float32) for part in _PARTS)
    return tuple(np.asarray(cv2.convexHull(part), float).reshape(-1, 2) for part in parts)


def _same_person(a: Pose, b: Pose) -> bool:
    """Left and right do not count, as a network often takes a person's back for their front."""
    if a.view != b.view:
        return False
    reach = _SAME_JOINT * min(a.next_crop.height, b.next_crop.height)
    twins = np.stack([BODY, MIRROR[BODY]])
    near = (np.linalg.norm(a.keypoints[BODY] - b.keypoints[twins], axis=-1) < reach).any(0)
    weights = a.confidence[BODY]
    return bool(weights @ near > _SAME_PERSON * weights.sum())
