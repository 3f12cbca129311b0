"""Carries a pose from the picture that it was read in to a later one, without a network."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from kinevox.core.arrays import Floats
from kinevox.core.skeleton import TORSO
from kinevox.detectors.crop import Crop, Images
from kinevox.detectors.follower.lucas_kanade import (
    END_KNOTS,
    ENDS,
    KNOT_JOINT,
    KNOT_OF,
    KNOTS,
    PARTS_AT,
    SIDE,
    align,
    sample_points,
)
from kinevox.detectors.interface import CropPose

_AROUND = np.array([(0, 0), (0.5, 0), (0, 0.5), (-0.5, 0), (0, -0.5)], np.float32)
# The blur of each stage. The first reaches a limb that is a hand's width astray.
_BLURS = (1.6, 0.6)
# Where carried joints become about as wrong as those that a network reads: the mismatch of the
# worst part and of the average one, and the furthest that a joint has gone.
_WORST_MISMATCH, _MEAN_MISMATCH, _FURTHEST = 1.3, 0.42, 6.5
# A joint at those limits loses a third of its confidence, so that fresher views outweigh it.
_FADE = 0.5
_SURE = 0.6  # the confidence of a joint in plain sight


@dataclass(frozen=True, eq=False)
class FlowTemplate:
    """How a person looked when a network read them, and where they have got to since."""

    read: CropPose
    pose: CropPose  # as it is now
    points: Floats  # (parts, samples, 2) in the crop of `read`
    levels: Floats  # (stages, parts, samples, 3) the grey there, and its slopes
    shift: Floats  # (knots, 2) since then
    step: Floats  # (knots, 2) in the latest frame
    readings: int  # of this person in this view, without a break
    frames: int = 0  # since the latest
    doubt: float = 0.0  # 0 if nothing has changed, and 1 where a new reading would be better


def make_template(
    images: Images, pose: CropPose, before: FlowTemplate | None = None
) -> FlowTemplate:
    """Takes note of a pose that has just been read. It goes on moving as it did `before`."""
    crop = pose.next_crop
    from_picture = np.linalg.inv(_axes(crop))
    points = sample_points((pose.keypoints - crop.centre) @ from_picture + SIDE / 2)
    x, y = (points.reshape(-1, 1, 2) + _AROUND).T
    greys = np.array(
        [
            cv2.remap(grey, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE).T
            for grey in _stages(images, crop)
        ]
    ).reshape(len(_BLURS), *points.shape[:2], -1)
    levels = np.concatenate([greys[..., :1], greys[..., 1:3] - greys[..., 3:]], -1)
    step = np.zeros((KNOTS, 2))
    if before:
        # By place and not by name, as the network may have exchanged left and right.
        apart = pose.keypoints[KNOT_JOINT, None] - before.pose.keypoints[KNOT_JOINT]
        nearest = (apart**2).sum(-1).argmin(1)
        step = before.step[nearest] @ _axes(before.read.next_crop) @ from_picture
    readings = before.readings + 1 if before else 1
    # As a resumed run will have them, so that the same kernel does the same sums.
    points, levels = np.ascontiguousarray(points), np.ascontiguousarray(levels)
    return FlowTemplate(pose, pose, points, levels, np.zeros_like(step), step, readings)


def track_template(images: Images, look: FlowTemplate) -> FlowTemplate:
    """The look in the next frame. It is always held against the reading, so it cannot creep."""
    read, crop = look.read, look.read.next_crop
    sure = read.confidence[ENDS].min(1)
    guess: Floats = look.shift + look.step
    shift = guess
    for grey, levels in zip(_stages(images, crop), look.levels, strict=True):
        shift, mismatch = align(grey, look.points, levels, sure > 0, shift, guess)
    moved = (shift @ _axes(crop))[KNOT_OF]
    crop = replace(crop, centre=crop.centre + moved[TORSO].mean(0))
    unsure = np.maximum(
        (PARTS_AT * mismatch).max(1) / _WORST_MISMATCH, np.hypot(*shift.T) / _FURTHEST
    )
    confidence = read.confidence / (1 + _FADE * unsure**2)[KNOT_OF]
    pose = replace(read, next_crop=crop, keypoints=read.keypoints + moved, confidence=confidence)
    doubt = _doubt(mismatch, np.hypot(*shift.T)[END_KNOTS].max(1), sure)
    step, frames = shift - look.shift, look.frames + 1
    return replace(look, pose=pose, shift=shift, step=step, frames=frames, doubt=doubt)


def _doubt(mismatch: Floats, distance: Floats, sure: Floats) -> float:
    """From each part's figures. A part that the network only guessed at has less to lose."""
    if not sure.any():
        return np.inf
    weight = np.minimum(sure / _SURE, 1)
    return max(
        (weight * mismatch).max() / _WORST_MISMATCH,
        weight @ mismatch / weight.sum() / _MEAN_MISMATCH,
        (weight * distance).max() / _FURTHEST,
    ).item()


def _axes(crop: Crop) -> Floats:
    """(2, 2) from steps in the grey crop to steps in the picture."""
    x, y = (crop.up * 2 / SIDE).tolist()
    return np.array([[-y, x], [-x, -y]])


def _stages(images: Images, crop: Crop) -> list[np.ndarray]:
    grey = crop.brightness(images, SIDE).astype(np.float32)
    return [cv2.GaussianBlur(grey, (2 * round(2 * blur) + 1,) * 2, blur) for blur in _BLURS]
