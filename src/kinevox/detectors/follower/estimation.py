"""Top-down pose estimation on crops, with confidence thresholds and occlusion handling."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kinevox.core.skeleton import BODY
from kinevox.detectors.crop import Crop, Images
from kinevox.detectors.follower.overlap import distinct, duplicate_crops, mask_out
from kinevox.detectors.interface import CropPose, PoseEstimator
from kinevox.geometry.occlusion import lies_on

# A view is worth a crop if this many of a person's 13 body joints are in its image.
MIN_VISIBLE_JOINTS = 4
# The minimum mean confidence of the joints in the image: to keep tracking a person, to give a new
# one a trial, and to be sure of them. False positives on clutter score about a third.
_MIN_TRACKED_CONFIDENCE, _MIN_NEW_CONFIDENCE, _SURE_CONFIDENCE = 0.25, 0.35, 0.4
# A new person's minimum summed confidence, that of five clear joints. It limits truncation.
_MIN_NEW_SCORE = 4.0
# The confidence factor for a joint behind a person who was masked out.
_OCCLUDED_WEIGHT = 0.4
# A smaller crop has too few pixels for a pose.
_MIN_CROP_PX = 16
# Test-time augmentations of a crop that gave no pose, as degrees and a scale. A faint person's
# presence score flickers with the crop's size. And a network finds a pose only within about 25
# degrees of its crop's, while a somersault turns by 20 in a frame.
_RESIZED = ((0, 0.87), (0, 1.15))
_SMALL_CROP_PX = 320  # a larger proposal is not worth resizing
_ROTATED = ((-90, 1), (-45, 1), (45, 1), (90, 1))


def estimate_poses(
    model: PoseEstimator, images: Images, crops: Sequence[Crop], known: Sequence[CropPose]
) -> list[CropPose | None]:
    """A crop that drifted onto somebody else is run again with that person masked out."""
    poses = _infer(model, images, crops)
    retries = duplicate_crops(crops, poses, known)
    again = _infer(model, images, list(retries.values()))
    for (index, crop), pose in zip(retries.items(), again, strict=True):
        # Remains of the other person can still give a pose, but not one that fits this crop.
        poses[index] = pose if pose and crop.agrees_with(pose.next_crop) else None
    return poses


def recovered(
    model: PoseEstimator, images: Images, crop: Crop, known: Sequence[CropPose], *, rotate: bool
) -> CropPose | None:
    """The best pose in variants of a crop that has lost its person, if it is nobody else's."""
    pose = _best_variant(model, images, crop, _RESIZED + _ROTATED * rotate)
    pose = _refined(model, images, [pose])[0] if pose else None
    return pose if pose and len(known) in distinct([*known, pose]) else None


def new_people(
    model: PoseEstimator, images: Images, crops: Sequence[Crop], known: Sequence[CropPose]
) -> list[CropPose]:
    """New people in proposals. An uncertain one is tried again with the others masked out."""
    poses = _infer_twice(model, images, crops, known)
    confident = [pose for pose in poses if _is_confident(pose)]
    others, found = [*known, *confident], []
    for pose in (pose for pose in poses if pose not in confident):
        crop = mask_out(pose.next_crop, others)
        [again] = _infer(model, images, [crop]) if crop.erased else [None]
        hidden = any(
            lies_on(pose.keypoints, pose.confidence, other.keypoints, other.confidence)
            for other in others
            if other.view == pose.view
        )
        choices = [again] if hidden else [again, pose]
        found += [each for each in choices if each and may_be_new(each)][:1]
    return confident + found


def may_be_new(pose: CropPose) -> bool:
    """Whether a pose is clear enough to give a new person a trial."""
    return _is_confident(pose, _MIN_NEW_CONFIDENCE)


def confident_poses(model: PoseEstimator, images: Images, crops: Sequence[Crop]) -> list[CropPose]:
    """The distinct, confident poses in proposals, by descending score."""
    poses = sorted(filter(_is_confident, _infer_twice(model, images, crops, [])), key=pose_score)
    poses.reverse()
    return [poses[index] for index in distinct(poses)]


def _infer_twice(
    model: PoseEstimator, images: Images, crops: Sequence[Crop], known: Sequence[CropPose]
) -> list[CropPose]:
    """A proposal's pose gives a better crop, unless that grows over a neighbour."""
    initial = sorted(
        filter(None, _infer_with_retries(model, images, crops)), key=pose_score, reverse=True
    )
    # Several tiles detect each person, and one second pass is enough.
    new = {index - len(known) for index in distinct([*known, *initial])}
    initial = [
        pose for index, pose in enumerate(initial) if index in new or not _is_confident(pose)
    ]
    return [pose for pose in _refined(model, images, initial) if pose]


def _refined(
    model: PoseEstimator, images: Images, poses: Sequence[CropPose]
) -> list[CropPose | None]:
    """The better of each pose and that of its own crop. None if that crop shows nobody."""
    again = _infer_with_retries(model, images, [pose.next_crop for pose in poses])
    return [b and max(a, b, key=pose_score) for a, b in zip(poses, again, strict=True)]


def _infer_with_retries(
    model: PoseEstimator, images: Images, crops: Sequence[Crop]
) -> list[CropPose | None]:
    return [
        pose or _best_variant(model, images, crop, _RESIZED * (crop.height < _SMALL_CROP_PX))
        for crop, pose in zip(crops, _infer(model, images, crops), strict=True)
    ]


def _best_variant(
    model: PoseEstimator, images: Images, crop: Crop, variants: Sequence[tuple[float, float]]
) -> CropPose | None:
    poses = _infer(model, images, [crop.varied(*variant) for variant in variants])
    return max(filter(None, poses), key=pose_score, default=None)


def _infer(model: PoseEstimator, images: Images, crops: Sequence[Crop]) -> list[CropPose | None]:
    poses = model.estimate(images, crops) if crops else []
    return [
        pose and _validated(pose, crop, images) for pose, crop in zip(poses, crops, strict=True)
    ]


def _validated(pose: CropPose, crop: Crop, images: Images) -> CropPose | None:
    """The pose with truncated and occluded joints down-weighted, or None if too little is left."""
    image = images[pose.view]
    assert image is not None
    inside = ((pose.keypoints >= 0) & (pose.keypoints < image.shape[1::-1])).all(1)
    weight = np.where(crop.occludes(pose.keypoints), _OCCLUDED_WEIGHT, 1.0) * inside
    pose = replace(pose, confidence=pose.confidence * weight)
    enough = _is_visible(pose, _MIN_TRACKED_CONFIDENCE) and pose.next_crop.height >= _MIN_CROP_PX
    return pose if enough else None


def _is_visible(pose: CropPose, min_confidence: float) -> bool:
    body = pose.confidence[BODY]
    seen = body[body > 0]
    return len(seen) >= MIN_VISIBLE_JOINTS and bool(seen.mean() >= min_confidence)


def _is_confident(pose: CropPose, min_confidence: float = _SURE_CONFIDENCE) -> bool:
    return _is_visible(pose, min_confidence) and pose_score(pose) >= _MIN_NEW_SCORE


def pose_score(pose: CropPose) -> float:
    """The summed confidence of the body joints."""
    return float(pose.confidence[BODY].sum())
