"""Pose non-maximum suppression: tells duplicates of one person from two people who overlap."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from kinevox.core.arrays import Floats, Mask
from kinevox.core.skeleton import BODY, FACE, LIMB_BONES, MIRROR, TORSO
from kinevox.detectors.crop import Crop
from kinevox.detectors.interface import CropPose

# Two estimates of a joint coincide within this fraction of the crop's height: about 12 cm.
_SAME_JOINT = 0.055
# Two poses are duplicates if this fraction of their confidence lies on joints that coincide. People
# who overlap share a joint or two; duplicates differ in an occluded limb or two.
_SAME_PERSON = 0.5
_BOTH_LABELLINGS = np.stack([BODY, MIRROR[BODY]])
# A body's parts, and their margin around the joints as a fraction of the crop's height.
_PARTS = (FACE, TORSO, *LIMB_BONES)
_PART_MARGIN = 0.04
_OCTAGON = np.array([(np.cos(angle), np.sin(angle)) for angle in np.arange(8) * np.pi / 4])


def distinct(poses: Sequence[CropPose]) -> list[int]:
    """Non-maximum suppression: the indices of the poses that duplicate no earlier one."""
    return [index for index, first in enumerate(_representatives(poses)) if first == index]


def duplicate_crops(
    crops: Sequence[Crop], poses: Sequence[CropPose | None], known: Sequence[CropPose]
) -> dict[int, Crop]:
    """By index, the crops whose pose is somebody else's, with that person erased.

    A person belongs to a known pose, or else to the crop that framed them best.
    """
    estimated = {index: pose for index, pose in enumerate(poses) if pose}
    order = sorted(estimated, key=lambda i: crops[i].distance_to(estimated[i].next_crop))
    views = {pose.view for pose in estimated.values()}
    ranked = [pose for pose in known if pose.view in views] + [estimated[index] for index in order]
    owners = [ranked[first] for first in _representatives(ranked)[len(ranked) - len(order) :]]
    return {
        index: mask_out(crops[index], [owner])
        for index, owner in zip(order, owners, strict=True)
        if owner is not estimated[index]
    }


def mask_out(crop: Crop, people: Sequence[CropPose]) -> Crop:
    """The crop with those of `people` who are in its view masked out."""
    polygons = (part for pose in people if pose.view == crop.view for part in _silhouette(pose))
    return replace(crop, erased=tuple(polygons))


def padded_hull(points: Floats, margin_px: float) -> Floats:
    """The convex hull (N, 2) that clears points (M, 2) by a margin."""
    around = (points[:, None] + margin_px * _OCTAGON).reshape(-1, 2).astype(np.float32)
    return np.asarray(cv2.convexHull(around), float).reshape(-1, 2)


def _silhouette(pose: CropPose) -> list[Floats]:
    margin_px = _PART_MARGIN * pose.next_crop.height
    return [padded_hull(pose.keypoints[part], margin_px) for part in _PARTS]


def _representatives(poses: Sequence[CropPose]) -> list[int]:
    """For each pose, the index of the first that shows the same person."""
    representatives, by_view = np.arange(len(poses)), defaultdict(list)
    for index, pose in enumerate(poses):
        by_view[pose.view].append(index)
    for indices in (own for own in by_view.values() if len(own) > 1):
        same = np.tril(_same_person([poses[index] for index in indices]), -1)
        for row in np.flatnonzero(same.any(1)):
            if (owners := np.flatnonzero(same[row] & (representatives[indices] == indices))).size:
                representatives[indices[row]] = indices[owners[0]]
    return representatives.tolist()


def _same_person(poses: Sequence[CropPose]) -> Mask:
    """(P, P) in one view. Left and right are ignored, as networks often swap them."""
    points = np.array([pose.keypoints for pose in poses]) @ [1, 1j]
    weights = np.array([pose.confidence[BODY] for pose in poses])[:, None]
    heights = np.array([pose.next_crop.height for pose in poses])
    distances = np.abs(points[:, None, None, BODY] - points[:, _BOTH_LABELLINGS]).min(2)
    near = distances < _SAME_JOINT * np.minimum.outer(heights, heights)[..., None]
    return (weights * near).sum(-1) > _SAME_PERSON * weights.sum(-1)
