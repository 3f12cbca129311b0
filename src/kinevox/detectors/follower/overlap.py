"""Tells two crops that landed on one person from two people who overlap."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from kinevox.core.arrays import Floats, Mask
from kinevox.core.skeleton import BODY, FACE, MIRROR, TORSO
from kinevox.detectors.crop import Crop
from kinevox.detectors.interface import CropPose

# Two readings of a joint coincide within this share of the crop's height: about 12 cm.
_SAME_JOINT = 0.055
# Two poses are one person if this share of their confidence lies on joints that coincide. People
# who overlap share a joint or two; readings of one person differ in a hidden limb or two.
_SAME_PERSON = 0.5
_TWINS = np.stack([BODY, MIRROR[BODY]])
# A body's parts, and how far each reaches beyond its joints as a share of the crop's height.
_PARTS = (FACE, TORSO, (5, 7), (7, 9), (6, 8), (8, 10), (11, 13), (13, 15), (12, 14), (14, 16))
_FLESH = 0.04
_OCTAGON = np.array([(np.cos(angle), np.sin(angle)) for angle in np.arange(8) * np.pi / 4])


def distinct(poses: Sequence[CropPose]) -> list[int]:
    """The indices of the poses that do not repeat an earlier one."""
    return [index for index, first in enumerate(_firsts(poses)) if first == index]


def intruders(
    crops: Sequence[Crop], poses: Sequence[CropPose | None], known: Sequence[CropPose]
) -> dict[int, Crop]:
    """By index, the crops whose pose is somebody else's, with that person erased.

    A person belongs to a known pose, or else to the crop that framed them best.
    """
    read = {index: pose for index, pose in enumerate(poses) if pose}
    order = sorted(read, key=lambda i: crops[i].drift_to(read[i].next_crop))
    views = {pose.view for pose in read.values()}
    ranked = [pose for pose in known if pose.view in views] + [read[index] for index in order]
    owners = [ranked[first] for first in _firsts(ranked)[len(ranked) - len(order) :]]
    return {
        index: without(crops[index], [owner])
        for index, owner in zip(order, owners, strict=True)
        if owner is not read[index]
    }


def without(crop: Crop, people: Sequence[CropPose]) -> Crop:
    """The crop with those of `people` who are in its view painted out."""
    outlines = (part for pose in people if pose.view == crop.view for part in _silhouette(pose))
    return replace(crop, erased=tuple(outlines))


def outline(points: Floats, flesh_px: float) -> Floats:
    """The convex hull (N, 2) that clears points (M, 2) by a margin."""
    around = (points[:, None] + flesh_px * _OCTAGON).reshape(-1, 2).astype(np.float32)
    return np.asarray(cv2.convexHull(around), float).reshape(-1, 2)


def _silhouette(pose: CropPose) -> list[Floats]:
    return [
        outline(pose.keypoints[np.array(part)], _FLESH * pose.next_crop.height) for part in _PARTS
    ]


def _firsts(poses: Sequence[CropPose]) -> list[int]:
    """For each pose, the index of the first that shows the same person."""
    firsts, by_view = np.arange(len(poses)), defaultdict(list)
    for index, pose in enumerate(poses):
        by_view[pose.view].append(index)
    for indices in (own for own in by_view.values() if len(own) > 1):
        same = np.tril(_same_person([poses[index] for index in indices]), -1)
        for row in np.flatnonzero(same.any(1)):
            if (owners := np.flatnonzero(same[row] & (firsts[indices] == indices))).size:
                firsts[indices[row]] = indices[owners[0]]
    return firsts.tolist()


def _same_person(poses: Sequence[CropPose]) -> Mask:
    """(P, P) in one view. Left and right do not count: networks often take a back for a front."""
    points = np.array([pose.keypoints for pose in poses]) @ [1, 1j]
    weights = np.array([pose.confidence[BODY] for pose in poses])[:, None]
    heights = np.array([pose.next_crop.height for pose in poses])
    apart = np.abs(points[:, None, None, BODY] - points[:, _TWINS]).min(2)
    near = apart < _SAME_JOINT * np.minimum.outer(heights, heights)[..., None]
    return (weights * near).sum(-1) > _SAME_PERSON * weights.sum(-1)
