"""Small greyscale images, their features, and comparisons of patches around those."""

from dataclasses import dataclass

import cv2
import numpy as np

from kinevox.core.arrays import Floats, Image, Mask
from kinevox.core.flow import TRACKING_PX
from kinevox.core.image import AnyImage, YuvImage, downscaled

# Brightness that varies over more pixels than this is taken out, and changes of exposure with it.
_SHADING_PX = 31
# Each cell of this side has at most one feature, so that a caption cannot outvote a plain floor.
_CELL_PX, WINDOW_PX = 28, 19
# Mean squared gradients, in grey levels per pixel: of noise, and of a patch that counts half.
_NOISE, _HALF_SHARP = 0.03, 1.0
# Aliasing gives a straight edge this share of its gradient along itself.
_ALIASING = 0.015
_PATCH = 2 * np.mgrid[-3:4, -3:4].reshape(2, -1).T.astype(np.float32)
MARGIN_PX = 8
# `Watch` notices a shift of this many pixels.
_NUDGES = 0.5 * np.array([[1, 0], [0, 1], [0.7, 0.7], [0.7, -0.7]])
_THUMBNAIL_STEP, _THUMBNAIL_BORDER = 4, 0.2
_BLANK_LEVELS = 2.0  # of noise, which is no detail


def small_size(image: AnyImage) -> tuple[int, int]:
    height, width = image.shape[:2]
    scale = TRACKING_PX / max(width, height)
    return max(round(width * scale), 1), max(round(height * scale), 1)


def small_grey(image: AnyImage) -> Image:
    """The image's detail around a level of 128, at the size that it is tracked at."""
    size = small_size(image)
    if isinstance(image, YuvImage):
        luma = downscaled(image.luma, image.presentation.rotated(size))
        grey = image.colours.grey(image.presentation.oriented(luma))
    else:
        grey = np.asarray(cv2.cvtColor(downscaled(image, size), cv2.COLOR_RGB2GRAY), np.uint8)
    shading = cv2.blur(grey, (_SHADING_PX, _SHADING_PX))
    return np.asarray(cv2.addWeighted(cv2.GaussianBlur(grey, (3, 3), 0), 1, shading, -1, 128))


def is_blank(grey: Image) -> bool:
    return bool(cv2.absdiff(grey, np.full_like(grey, 128)).max() <= _BLANK_LEVELS)


def features(grey: Image, taken: Floats) -> tuple[Floats, Floats]:
    """The points (N, 2) that are `taken`, and then the best of each cell that has none of those.

    Corners are best (Shi and Tomasi), but a plain floor may have only edges. Also returns each
    one's sharpness (N, 2, 2), from its structure tensor.
    """
    x, y = (cv2.Sobel(grey, cv2.CV_32F, *order, scale=1 / 8) for order in ((1, 0), (0, 1)))
    xx, xy, yy = (cv2.blur(part, (WINDOW_PX - 4,) * 2) for part in (x * x, x * y, y * y))
    mean, spread = (xx + yy) / 2, cv2.magnitude((xx - yy) / 2, xy)
    strength = mean - (1 - _ALIASING) * spread
    strength[mean + spread < 2 * _NOISE] = 0
    for point in taken.round().astype(int).tolist():
        cv2.circle(strength, point, 2 * _CELL_PX // 3, (0,), -1)
    counts = np.maximum((np.array(grey.shape) - 2 * MARGIN_PX) // _CELL_PX, 0)
    top, left = first = (grey.shape - _CELL_PX * counts) // 2
    cells = strength[top:, left:][: _CELL_PX * counts[0], : _CELL_PX * counts[1]]
    cells = cells.reshape(counts[0], _CELL_PX, counts[1], _CELL_PX).swapaxes(1, 2)
    cells = cells.reshape(*counts, _CELL_PX**2)
    free = cells.max(-1) > 0
    owners = (taken[:, ::-1] - first) // _CELL_PX
    free[tuple(owners[((owners >= 0) & (owners < counts)).all(1)].astype(int).T)] = False
    within = np.column_stack(np.divmod(cells.argmax(-1)[free], _CELL_PX))
    points = np.vstack([taken, (first + np.argwhere(free) * _CELL_PX + within)[:, ::-1]])
    at = tuple(points[:, ::-1].astype(int).T)
    values, axes = np.linalg.eigh(np.array([[xx[at], xy[at]], [xy[at], yy[at]]], float).T)
    values = np.maximum(values - _NOISE - _ALIASING * values[:, ::-1], 0)
    return points, axes * np.sqrt(values / (values + _HALF_SHARP))[:, None] @ axes.mT


def correlations(first: Image, at: Floats, second: Image, found: Floats) -> Floats:
    """(N,): normalised, between the patches at those points (N, 2) of two images."""
    a, b = _samples(first, at[:, None] + _PATCH), _samples(second, found[:, None] + _PATCH)
    return np.vecdot(a, b) / np.sqrt(np.vecdot(a, a) * np.vecdot(b, b) + 1)


def best_shift(before: Image, now: Image) -> tuple[Floats, float]:
    """The shift (2,) that best aligns two images, and their likeness then: 1 if the same."""
    size = np.maximum(np.array(now.shape[::-1]) // _THUMBNAIL_STEP, 1)
    a, b = (downscaled(grey, (*size,)).astype(np.float32) - 128 for grey in (before, now))
    x, y = border = (_THUMBNAIL_BORDER * size).astype(int)
    middle = a[y : len(a) - y, x : a.shape[1] - x]
    _, _, _, (left, top) = cv2.minMaxLoc(cv2.matchTemplate(b, middle, cv2.TM_CCORR_NORMED))
    match = b[top : top + len(middle), left : left + middle.shape[1]]
    energy = np.mean(middle**2 + match**2) + 2 * _BLANK_LEVELS**2
    return _THUMBNAIL_STEP * ([left, top] - border), float(
        1 - np.mean((middle - match) ** 2) / energy
    )


@dataclass(frozen=True, eq=False)
class Watch:
    """Tells that corners have not moved, from a few thousand of an image's own pixels."""

    corners: Floats  # (N, 2) in the `small_grey` image
    places: Floats  # (N, samples, 2) in the image as stored
    patches: Floats  # (N, samples)
    limits: Floats  # (N,) the least squared difference that a nudge makes

    @classmethod
    def of(cls, image: AnyImage, corners: Floats) -> "Watch":
        def stored(points: Floats) -> Floats:
            pixels = (points + 0.5) * np.divide(image.shape[1::-1], small_size(image)) - 0.5
            matrix = image.to_stored if isinstance(image, YuvImage) else np.eye(3)
            return (pixels @ matrix[:2, :2].T + matrix[:2, 2]).astype(np.float32)

        points, plane = corners[:, None] + _PATCH, _plane(image)
        patches = _samples(plane, stored(points))
        nudged = np.array([_samples(plane, stored(points + nudge)) for nudge in _NUDGES])
        return cls(corners, stored(points), patches, ((nudged - patches) ** 2).sum(-1).min(0))

    def unmoved(self, image: AnyImage) -> Mask:
        change = _samples(_plane(image), self.places) - self.patches
        return np.vecdot(change, change) < self.limits


def _plane(image: AnyImage) -> np.ndarray:
    return image.luma if isinstance(image, YuvImage) else image


def _samples(pixels: np.ndarray, places: Floats) -> Floats:
    """(N, samples) at places (N, samples, 2), less each patch's mean. Of RGB, the green."""
    if not len(places):
        return np.zeros(places.shape[:2], np.float32)
    values = cv2.remap(pixels, places.astype(np.float32, copy=False), None, cv2.INTER_LINEAR)
    values = (values[..., 1] if values.ndim == 3 else values).astype(np.float32)
    values -= np.einsum("ns->n", values)[:, None] / values.shape[1]
    return values
