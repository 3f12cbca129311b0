"""Video whose pixels are not square. kinevox works on the displayed image.

OpenCV ignores the pixel aspect ratio, so other tools' keypoints are in stored pixels. A
calibration may be in either, and its shape tells which.
"""

from copy import copy
from dataclasses import replace

import numpy as np

from kinevox.core.camera import Camera
from kinevox.formats.calibrations.listing import Entry
from kinevox.formats.keypoints.view import KeypointView
from kinevox.formats.video.source import ImageSource


def as_stored(entry: Entry, source: ImageSource) -> tuple[Entry, ImageSource]:
    """The calibration and the footage's size, both in stored pixels."""
    camera, squeeze = entry.camera, np.divide(source.stored_size, source.size)
    # Each size at which the camera may have been calibrated, and the scales to stored pixels.
    choices = [(source.size, squeeze), (source.stored_size, np.ones(2))]
    if source.quarter_turns % 2 or entry.quarter_turns % 2:
        choices += [(size[::-1], scales[::-1]) for size, scales in choices]
    _, scales = min(choices, key=lambda each: np.ptp(np.log(np.divide(each[0], camera.size))))
    width, height = np.round(scales * camera.size).astype(int).tolist()
    stored = copy(source)
    stored.size = source.stored_size
    return replace(entry, camera=camera.resized((width, height), *scales)), stored


def as_displayed(
    camera: Camera, keypoints: KeypointView | None, size: tuple[int, int]
) -> tuple[Camera, KeypointView | None]:
    """A camera and its keypoints, from stored pixels to the displayed `size`."""
    displayed = camera.resized(size, *np.divide(size, camera.size))
    stretch = displayed.matrix @ np.linalg.inv(camera.matrix)
    return displayed, keypoints.mapped(stretch[:2]) if keypoints else None
