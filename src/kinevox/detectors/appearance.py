"""A small colour descriptor of each sighting, for re-identification."""

from dataclasses import replace

import cv2
import numpy as np

from kinevox.core.arrays import Image, Ints
from kinevox.core.image import AnyImage, YuvImage
from kinevox.core.sighting import COLOURS, Sightings
from kinevox.core.skeleton import ANKLES, HIPS, KNEES, SHOULDERS
from kinevox.detectors.crop import Images

# The torso, the thighs and the shanks, each sampled along a line on the left and one on the right.
_STARTS, _ENDS = np.array([SHOULDERS, HIPS, KNEES]), np.array([HIPS, KNEES, ANKLES])
_ALONG = np.linspace(0.2, 0.8, 7)[:, None]
_MIN_CONFIDENCE = 0.3


def with_colours(sightings: Sightings, images: Images) -> Sightings:
    """Each part's median colour. It is the same whichever side is taken for the left."""
    starts, ends = sightings.keypoints[:, _STARTS], sightings.keypoints[:, _ENDS]
    # The torso's lines are its diagonals, which keep clear of the background and the arms.
    ends[:, 0] = ends[:, 0, ::-1]
    points = (starts[..., None, :] + _ALONG * (ends - starts)[..., None, :]).round().astype(int)
    colours = np.full((len(sightings), *COLOURS), np.nan)
    for view, image in enumerate(images):
        if image is not None and (own := sightings.view == view).any():
            pixels = points[own].reshape(-1, 2 * len(_ALONG), 2)
            rgb = _rgb_at(image, pixels.clip(0, np.subtract(image.shape[1::-1], 1)))
            median = np.sort(rgb, 1)[None, :, len(_ALONG)] / np.float32(255)
            colours[own] = cv2.cvtColor(median, cv2.COLOR_RGB2Lab).reshape(-1, *COLOURS)
    confidence = np.minimum(sightings.confidence[:, _STARTS], sightings.confidence[:, _ENDS])
    colours[confidence.mean(-1) < _MIN_CONFIDENCE] = np.nan
    return replace(sightings, colours=colours)


def _rgb_at(image: AnyImage, pixels: Ints) -> Image:
    """At pixels (A, B, 2), without converting the whole image."""
    if not isinstance(image, YuvImage):
        return image[pixels[..., 1], pixels[..., 0]]
    stored = (pixels @ image.to_stored[:2, :2].T + image.to_stored[:2, 2])[..., ::-1]
    levels = []
    for plane in (image.luma, *image.chroma):
        at = (stored * plane.shape // image.luma.shape).astype(int)
        levels.append(plane[*np.moveaxis(at.clip(0, np.subtract(plane.shape, 1)), -1, 0)])
    return image.colours.rgb(np.stack(levels, -1))
