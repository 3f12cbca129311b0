"""Takes a small, turned part out of a picture, and touches no other pixels."""

import math

import cv2
import numpy as np

from kinevox.core.arrays import Floats, Image
from kinevox.core.image import Picture, Samples, YuvImage

# A cut whose samples would lie further apart than this is sampled on a finer grid and averaged,
# against aliasing. At steps of about five pixels that doubled the time and gained nothing.
_WIDEST_STEP_PX = 6
# Grey cuts are blurred before use, and are many.
_WIDEST_GREY_STEP_PX = 14
# Samples along the side of one output pixel, beyond which only the time grows.
_MOST_SAMPLES = 4


def in_colour(picture: Picture, to_picture: Floats, size: tuple[int, int], fill: int) -> Image:
    """RGB of `size` (width, height), whose pixels `to_picture` (3, 3) places. `fill` is outside."""
    if not isinstance(picture, YuvImage):
        return _sample(picture, to_picture, size, fill)
    to_luma = picture.to_stored @ to_picture
    x, y = np.round(np.divide(picture.luma.shape, picture.chroma[0].shape))[::-1] ** -1
    to_chroma = np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]]) @ to_luma
    fills = picture.colours.levels_of(fill)
    parts = zip(
        (picture.luma, *picture.chroma), (to_luma, to_chroma, to_chroma), fills, strict=True
    )
    levels = cv2.merge([_sample(plane, matrix, size, level) for plane, matrix, level in parts])
    return picture.colours.rgb(levels)


def in_grey(picture: Picture, to_picture: Floats, size: tuple[int, int]) -> Image:
    """The same part's brightness (height, width)."""
    if isinstance(picture, YuvImage):
        luma = _sample(picture.luma, picture.to_stored @ to_picture, size, 0, _WIDEST_GREY_STEP_PX)
        return picture.colours.grey(luma)
    colour = _sample(picture, to_picture, size, 0, _WIDEST_GREY_STEP_PX)
    return np.asarray(cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY), np.uint8)


def _sample(
    pixels: Samples,
    to_pixels: Floats,
    size: tuple[int, int],
    fill: float,
    widest_step_px: float = _WIDEST_STEP_PX,
) -> Samples:
    step = math.hypot(*to_pixels[:2, 1])
    samples = min(max(math.ceil(step / widest_step_px), 1), _MOST_SAMPLES)
    # The samples of one output pixel are spread evenly around that pixel's own position.
    share, first = 1 / samples, (1 / samples - 1) / 2
    fine = cv2.warpAffine(
        pixels,
        to_pixels[:2] @ [[share, 0, first], [0, share, first], [0, 0, 1]],
        (size[0] * samples, size[1] * samples),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderValue=(fill, fill, fill),
    )
    cut = cv2.resize(fine, size, interpolation=cv2.INTER_AREA) if samples > 1 else fine
    return np.asarray(cut)
