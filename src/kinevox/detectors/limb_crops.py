"""The limb depth model's crops, shared by training and inference."""

from dataclasses import replace

import cv2
import numpy as np

from kinevox.core.arrays import Floats, Image, Mask, unit
from kinevox.core.skeleton import BODY, HIPS, KNEES, SHOULDERS
from kinevox.detectors.crop import Crop, Images

# A crop is this much larger than the box around the joints, which leaves out hair and hands.
_MARGIN = 1.3
# Fewer labelled body joints than this do not say where a person is.
_MIN_LABELLED_JOINTS = 6


def frameable(keypoints: Floats) -> Mask:
    """Which people (P, 23, 2) have enough labels, not all at one point, to define a crop."""
    body = np.ma.masked_invalid(keypoints[:, BODY])
    return (body[..., 0].count(1) >= _MIN_LABELLED_JOINTS) & (body.ptp(1).max(1).filled(0) > 1)


def cut_smoothly(crop: Crop, images: Images, size: tuple[int, int]) -> Image:
    """The crop's content, supersampled twice if the image has that much detail."""
    if crop.height < 1.5 * size[1]:
        return crop.cut(images, size)
    # A pixel's centre lies half a pixel of the finer cut beyond its first sample.
    shifted = replace(crop, centre=crop.to_image(np.divide(size, 2) - 0.25, size))
    fine = shifted.cut(images, (2 * size[0], 2 * size[1]))
    return np.asarray(cv2.resize(fine, size, interpolation=cv2.INTER_AREA), np.uint8)


def framing(view: int, keypoints: Floats, size: tuple[int, int]) -> Crop:
    """The crop of that shape which holds keypoints (23, 2) upright. NaN ones are left out."""
    shoulders, hips, knees = (keypoints[pair].mean(0) for pair in (SHOULDERS, HIPS, KNEES))
    # The thighs steady the direction of a torso that points at the camera.
    lean = np.nan_to_num(shoulders - hips) + np.nan_to_num(hips - knees) / 2
    up = unit(lean) if lean.any() else np.array([0.0, -1.0])
    axes = np.array([[-up[1], up[0]], up])
    along = keypoints @ axes.T
    low, high = np.nanmin(along, 0), np.nanmax(along, 0)
    height = _MARGIN * max((high - low) * [size[1] / size[0], 1])
    return Crop(view, (low + high) / 2 @ axes, up * height / 2)


def crop_axes(crop: Crop, matrix: Floats) -> Floats:
    """The rotation (3, 3) from a camera to the virtual camera aimed at the crop's centre."""
    pixels = np.column_stack([[crop.centre, crop.centre + 1e-3 * crop.up], [1, 1]])
    forward, above = unit(np.linalg.solve(matrix, pixels.T).T)
    right = unit(np.cross(forward, above))
    return np.array([right, np.cross(forward, right), forward])
