"""A view's footage at a smaller size, to draw on."""

import cv2
import numpy as np

from kinevox.core.arrays import Image
from kinevox.core.camera import Camera
from kinevox.core.frame import Frame
from kinevox.core.image import YuvImage, downscaled
from kinevox.display.drawing import BACKGROUND

_DOT_COLOUR = (140, 140, 140)


def backdrop(frame: Frame, view: int, camera: Camera, size: tuple[int, int]) -> Image:
    """A view that has no image shows its keypoints as dots."""
    image = frame.images[view] if frame.images else None
    if isinstance(image, YuvImage):
        return _downscaled_planes(image, size)
    if image is not None:
        return downscaled(image, size)
    canvas = blank_canvas(size)
    if frame.sightings is not None:
        seen = (frame.sightings.view == view)[:, None] & (frame.sightings.confidence > 0)
        dots = frame.sightings.keypoints[seen] * size / camera.size
        for dot in dots.clip(-9, 9999).round().astype(int).tolist():
            cv2.circle(canvas, dot, 2, _DOT_COLOUR, -1)
    return canvas


def blank_canvas(size: tuple[int, int]) -> Image:
    """An empty canvas. Repeating a whole row is many times faster than repeating a pixel."""
    return np.full((1, size[0], 3), BACKGROUND, np.uint8).repeat(size[1], 0)


def _downscaled_planes(planes: YuvImage, size: tuple[int, int]) -> Image:
    """Only the few pixels that are left are rotated and converted to RGB."""
    stored = planes.presentation.rotated(size)
    small = [downscaled(plane, stored) for plane in (planes.luma, *planes.chroma)]
    return planes.colours.rgb(cv2.merge(list(map(planes.presentation.oriented, small))))
