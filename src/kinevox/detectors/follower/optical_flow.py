"""Optical-flow tracking of a pose from its keyframe, where a network estimated it."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from kinevox.core.arrays import Floats
from kinevox.core.skeleton import TORSO
from kinevox.detectors.crop import Crop, Images
from kinevox.detectors.follower.lucas_kanade import (
    END_NODES,
    ENDS,
    NODE_JOINT,
    NODE_OF,
    NODES,
    PARTS_AT,
    SIDE,
    align,
    sample_points,
)
from kinevox.detectors.interface import CropPose

_STENCIL = np.array([(0, 0), (0.5, 0), (0, 0.5), (-0.5, 0), (0, -0.5)], np.float32)
# Coarse to fine, by Gaussian blur. The first scale recovers a limb that is off by a hand's width.
_BLUR_SIGMAS = (1.6, 0.6)
# Where tracked joints become about as inaccurate as estimated ones, in the crop's pixels: the
# residual of the worst part, the mean residual, and the largest displacement.
_MAX_RESIDUAL, _MAX_MEAN_RESIDUAL, _MAX_DISPLACEMENT = 1.3, 0.42, 6.5
# A joint at those limits loses a third of its confidence, so that fresher views outweigh it.
_CONFIDENCE_DECAY = 0.5
_VISIBLE_CONFIDENCE = 0.6  # the confidence of a joint in plain sight


@dataclass(frozen=True, eq=False)
class FlowTemplate:
    """A person's appearance in the last keyframe, and their motion since."""

    keyframe: CropPose
    pose: CropPose  # as it is now
    points: Floats  # (parts, samples, 2) in the crop of `keyframe`
    samples: Floats  # (scales, parts, samples, 3) the intensity there, and its gradient
    shift: Floats  # (nodes, 2) since the keyframe
    velocity: Floats  # (nodes, 2) in the latest frame
    keyframes: int  # of this person in this view, without a break
    frames: int = 0  # since the keyframe
    error: float = 0.0  # 0 if nothing has changed, and 1 where a new keyframe would be better


def make_template(
    images: Images, pose: CropPose, before: FlowTemplate | None = None
) -> FlowTemplate:
    """The template of a newly estimated pose. It takes its velocity from `before`."""
    crop = pose.next_crop
    from_image = np.linalg.inv(crop.axes(SIDE))
    points = sample_points((pose.keypoints - crop.centre) @ from_image + SIDE / 2)
    x, y = (points.reshape(-1, 1, 2) + _STENCIL).T
    greys = np.array(
        [
            cv2.remap(grey, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE).T
            for grey in _scales(images, crop)
        ]
    ).reshape(len(_BLUR_SIGMAS), *points.shape[:2], -1)
    samples = np.concatenate([greys[..., :1], greys[..., 1:3] - greys[..., 3:]], -1)
    velocity = np.zeros((NODES, 2))
    if before:
        # Matched by position and not by name, as the network may have swapped left and right.
        offsets = pose.keypoints[NODE_JOINT, None] - before.pose.keypoints[NODE_JOINT]
        nearest = (offsets**2).sum(-1).argmin(1)
        velocity = before.velocity[nearest] @ before.keyframe.next_crop.axes(SIDE) @ from_image
    keyframes = before.keyframes + 1 if before else 1
    # The memory layout of a resumed run, so that both give identical sums.
    points, samples = np.ascontiguousarray(points), np.ascontiguousarray(samples)
    return FlowTemplate(pose, pose, points, samples, np.zeros_like(velocity), velocity, keyframes)


def track_template(images: Images, template: FlowTemplate) -> FlowTemplate:
    """Tracks into the next frame. Alignment is always to the keyframe, so it cannot drift."""
    keyframe, crop = template.keyframe, template.keyframe.next_crop
    part_confidence = keyframe.confidence[ENDS].min(1)
    prior: Floats = template.shift + template.velocity
    shift = prior
    for grey, samples in zip(_scales(images, crop), template.samples, strict=True):
        shift, residuals = align(grey, template.points, samples, part_confidence > 0, shift, prior)
    moved = (shift @ crop.axes(SIDE))[NODE_OF]
    crop = replace(crop, centre=crop.centre + moved[TORSO].mean(0))
    node_error = np.maximum(
        (PARTS_AT * residuals).max(1) / _MAX_RESIDUAL, np.hypot(*shift.T) / _MAX_DISPLACEMENT
    )
    confidence = keyframe.confidence / (1 + _CONFIDENCE_DECAY * node_error**2)[NODE_OF]
    pose = replace(
        keyframe, next_crop=crop, keypoints=keyframe.keypoints + moved, confidence=confidence
    )
    error = _tracking_error(residuals, np.hypot(*shift.T)[END_NODES].max(1), part_confidence)
    velocity, frames = shift - template.shift, template.frames + 1
    return replace(template, pose=pose, shift=shift, velocity=velocity, frames=frames, error=error)


def _tracking_error(residuals: Floats, distance: Floats, part_confidence: Floats) -> float:
    """The worst ratio to a limit. Parts with low confidence have less to lose, and weigh less."""
    if not part_confidence.any():
        return np.inf
    weight = np.minimum(part_confidence / _VISIBLE_CONFIDENCE, 1)
    return max(
        (weight * residuals).max() / _MAX_RESIDUAL,
        weight @ residuals / weight.sum() / _MAX_MEAN_RESIDUAL,
        (weight * distance).max() / _MAX_DISPLACEMENT,
    ).item()


def _scales(images: Images, crop: Crop) -> list[np.ndarray]:
    grey = crop.cut_grey(images, SIDE).astype(np.float32)
    return [cv2.GaussianBlur(grey, (2 * round(2 * blur) + 1,) * 2, blur) for blur in _BLUR_SIGMAS]
