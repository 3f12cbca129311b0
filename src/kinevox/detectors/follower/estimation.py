"""Reads crops with a model, and decides how much of each pose to believe."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from kinevox.core.skeleton import BODY
from kinevox.detectors.crop import Crop, Images
from kinevox.detectors.follower.overlap import distinct, intruders, without
from kinevox.detectors.interface import CropPose, TopDownModel

# A view is worth a crop if this many of a person's 13 body joints are in its picture.
JOINTS_IN_VIEW = 4
# The least mean confidence of those in the picture: to go on following a person, and to believe
# in a new one, whom no track vouches for. Poses read into clutter score about a third.
_FOLLOW_CONFIDENCE = 0.25
_NEWCOMER_CONFIDENCE = 0.4
# A newcomer's least summed confidence, that of five clear joints: a picture's edge excuses no more.
_NEWCOMER_EVIDENCE = 4.0
# The confidence left to a joint that lies behind a person who was painted out: it is a guess.
_HIDDEN_SHARE = 0.4
# A crop lower than this holds too little to read a pose from.
_SMALLEST_CROP_PX = 16


def estimate_apart(
    model: TopDownModel, images: Images, crops: Sequence[Crop], known: Sequence[CropPose]
) -> list[CropPose | None]:
    """Crops that slid onto somebody else are read again with that person painted out."""
    poses = _read(model, images, crops)
    retries = intruders(crops, poses, known)
    again = _read(model, images, list(retries.values()))
    for (index, crop), pose in zip(retries.items(), again, strict=True):
        # What is left of the other person can still look like a body, but not like this one.
        poses[index] = pose if pose and crop.agrees_with(pose.next_crop) else None
    return poses


def newcomers(
    model: TopDownModel, images: Images, crops: Sequence[Crop], known: Sequence[CropPose]
) -> list[CropPose]:
    """New people in rough crops. The doubtful must show with the others painted out."""
    poses = _read_twice(model, images, crops, known)
    sure = [pose for pose in poses if _is_convincing(pose)]
    doubtful = [without(p.next_crop, [*known, *sure]) for p in poses if p not in sure]
    retried = _read(model, images, [crop for crop in doubtful if crop.erased])
    return sure + [pose for pose in retried if pose and _is_convincing(pose)]


def convincing(model: TopDownModel, images: Images, crops: Sequence[Crop]) -> list[CropPose]:
    """The different people whom a model is sure of in rough crops, the best seen first."""
    poses = sorted(filter(_is_convincing, _read_twice(model, images, crops, [])), key=evidence)[
        ::-1
    ]
    return [poses[index] for index in distinct(poses)]


def _read_twice(
    model: TopDownModel, images: Images, crops: Sequence[Crop], known: Sequence[CropPose]
) -> list[CropPose]:
    """A rough crop's pose gives a better crop, unless that grows over a neighbour."""
    rough = sorted(filter(None, _read(model, images, crops)), key=evidence, reverse=True)
    # Several tiles find each person, and one second reading of them is enough.
    new = {index - len(known) for index in distinct([*known, *rough])}
    rough = [pose for index, pose in enumerate(rough) if index in new or not _is_convincing(pose)]
    again = _read(model, images, [pose.next_crop for pose in rough])
    return [max(a, b, key=evidence) for a, b in zip(rough, again, strict=True) if b]


def _read(model: TopDownModel, images: Images, crops: Sequence[Crop]) -> list[CropPose | None]:
    poses = model.read(images, crops) if crops else []
    return [pose and _credible(pose, crop, images) for pose, crop in zip(poses, crops, strict=True)]


def _credible(pose: CropPose, crop: Crop, images: Images) -> CropPose | None:
    """The pose, trusted only where its joints could be seen, if enough of it is left."""
    image = images[pose.view]
    assert image is not None
    inside = ((pose.keypoints >= 0) & (pose.keypoints < image.shape[1::-1])).all(1)
    share = np.where(crop.hides(pose.keypoints), _HIDDEN_SHARE, 1.0) * inside
    pose = replace(pose, confidence=pose.confidence * share)
    enough = _is_seen(pose, _FOLLOW_CONFIDENCE) and pose.next_crop.height >= _SMALLEST_CROP_PX
    return pose if enough else None


def _is_seen(pose: CropPose, least_confidence: float) -> bool:
    body = pose.confidence[BODY]
    seen = body[body > 0]
    return len(seen) >= JOINTS_IN_VIEW and bool(seen.mean() >= least_confidence)


def _is_convincing(pose: CropPose) -> bool:
    return _is_seen(pose, _NEWCOMER_CONFIDENCE) and evidence(pose) >= _NEWCOMER_EVIDENCE


def evidence(pose: CropPose) -> float:
    """How well a person is seen: the summed confidence of their body's joints."""
    return float(pose.confidence[BODY].sum())
