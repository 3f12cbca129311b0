"""Affine warps of a small region of an image, which touch no other pixels."""

import math

import cv2
import numpy as np

from kinevox.core.arrays import Floats, Image
from kinevox.core.image import AnyImage, Levels, YuvImage

# A warp whose samples would lie further apart than this is supersampled, against aliasing. At steps
# of about five pixels that doubled the time and gained nothing.
_MAX_STEP_PX = 6
# Greyscale warps are many, and are blurred before use.
_MAX_GREY_STEP_PX = 14
# Samples along the side of one output pixel, beyond which only the time grows.
_MAX_SUPERSAMPLING = 4


def warp_rgb(image: AnyImage, to_image: Floats, size: tuple[int, int], fill: int) -> Image:
    """RGB of `size` (width, height), whose pixels `to_image` (3, 3) maps. `fill` is the border."""
    if not isinstance(image, YuvImage):
        return _sample(image, to_image, size, fill)
    to_luma = image.to_stored @ to_image
    x, y = np.round(np.divide(image.luma.shape, image.chroma[0].shape))[::-1] ** -1
    to_chroma = np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]]) @ to_luma
    fills = image.colours.levels_of(fill)
    parts = zip((image.luma, *image.chroma), (to_luma, to_chroma, to_chroma), fills, strict=True)
    levels = cv2.merge([_sample(plane, matrix, size, level) for plane, matrix, level in parts])
    return image.colours.rgb(levels)


def warp_grey(image: AnyImage, to_image: Floats, size: tuple[int, int]) -> Image:
    """The same warp in greyscale (height, width)."""
    if isinstance(image, YuvImage):
        luma = _sample(image.luma, image.to_stored @ to_image, size, 0, _MAX_GREY_STEP_PX)
        return image.colours.grey(luma)
    colour = _sample(image, to_image, size, 0, _MAX_GREY_STEP_PX)
    return np.asarray(cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY), np.uint8)


def _sample(
    pixels: Levels,
    to_pixels: Floats,
    size: tuple[int, int],
    fill: float,
    max_step_px: float = _MAX_STEP_PX,
) -> Levels:
    step = math.hypot(*to_pixels[:2, 1])
    samples = min(max(math.ceil(step / max_step_px), 1), _MAX_SUPERSAMPLING)
    # The samples of one output pixel are spread evenly around that pixel's own position.
    scale, first = 1 / samples, (1 / samples - 1) / 2
    fine = cv2.warpAffine(
        pixels,
        to_pixels[:2] @ [[scale, 0, first], [0, scale, first], [0, 0, 1]],
        (size[0] * samples, size[1] * samples),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderValue=(fill, fill, fill),
    )
    cut = cv2.resize(fine, size, interpolation=cv2.INTER_AREA) if samples > 1 else fine
    return np.asarray(cut)
