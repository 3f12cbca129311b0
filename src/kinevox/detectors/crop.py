"""Regions of interest: the parts of an image that a network takes as input."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import cv2
import numpy as np

from kinevox.core.arrays import Floats, Image, Mask
from kinevox.core.camera import Camera
from kinevox.core.image import AnyImage
from kinevox.detectors.warping import warp_grey, warp_rgb

Images: TypeAlias = Sequence[AnyImage | None]  # one per view

_GREY = (128, 128, 128)
# The sine of the angle from the vertical within which a line of sight has no usable "up".
_OVERHEAD_SINE = 0.1
# How far two crops of one person may differ, as fractions of their height: in position, by about
# half a body's width; in scale and rotation together, by about 50% or 30 degrees.
_MAX_CENTRE_SHIFT = 0.08
_MAX_UP_CHANGE = 0.25


@dataclass(frozen=True, eq=False)
class Crop:
    """A rotated rectangle in one view. Its width follows from the network's input shape."""

    view: int
    centre: Floats  # (2,) pixels
    up: Floats  # (2,) pixels from the centre to the middle of the top edge
    erased: tuple[Floats, ...] = ()  # polygons (N, 2) in the image, masked out of the cut

    @property
    def height(self) -> float:
        return 2 * math.hypot(*self.up.tolist())

    def varied(self, degrees: float, scale: float) -> "Crop":
        """Rotated and resized about its centre."""
        cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
        return replace(self, up=scale * self.up @ np.array([[cos, sin], [-sin, cos]]))

    def agrees_with(self, other: "Crop", tolerance_px: float = 0.0) -> bool:
        """Whether a network would see the same person in both."""
        height = min(self.height, other.height)
        return bool(
            self.view == other.view
            and np.hypot(*(self.centre - other.centre)) < _MAX_CENTRE_SHIFT * height + tolerance_px
            and np.hypot(*(self.up - other.up)) < _MAX_UP_CHANGE * height
        )

    def distance_to(self, other: "Crop") -> float:
        """The translation, scaling and rotation to `other`, as a fraction of this crop's height."""
        change = np.hypot(*(self.centre - other.centre)) + np.hypot(*(self.up - other.up))
        return float(change) / self.height

    def occludes(self, points: Floats) -> Mask:
        """Which points (N, 2) of the image are masked out."""
        hidden = np.zeros(len(points), bool)
        for polygon in self.erased:
            contour = polygon.astype(np.float32)
            hidden |= [cv2.pointPolygonTest(contour, xy, False) > 0 for xy in points.tolist()]
        return hidden

    def to_image(self, points: Floats, size: tuple[int, int]) -> Floats:
        """Points (..., 2) in the pixels of a cut of `size` (width, height) to the image's."""
        return (points - np.divide(size, 2)) @ self.axes(size[1]) + self.centre

    def axes(self, height: int) -> Floats:
        """(2, 2) from displacements in a cut of that height to those in the image."""
        x, y = (self.up * 2 / height).tolist()
        return np.array([[-y, x], [-x, -y]])

    def from_image(self, size: tuple[int, int]) -> Floats:
        """The inverse of `to_image`, as a matrix (3, 3) for homogeneous pixels."""
        return np.linalg.inv(self._matrix(size))

    def cut(self, images: Images, size: tuple[int, int], fill: int = 0) -> Image:
        """The crop's content at `size` (width, height), with `fill` outside the image."""
        return self.mask(warp_rgb(self._image(images), self._matrix(size), size, fill), _GREY)

    def cut_grey(self, images: Images, side: int) -> Image:
        """The square crop's content in greyscale (side, side), with nothing masked out."""
        return warp_grey(self._image(images), self._matrix((side, side)), (side, side))

    def mask(self, cut: Image, colour: tuple[int, int, int]) -> Image:
        """Fill the erased polygons in a cut of this crop, in place."""
        if self.erased:
            matrix = self.from_image((cut.shape[1], cut.shape[0]))
            for polygon in self.erased:
                corners = polygon @ matrix[:2, :2].T + matrix[:2, 2]
                cv2.fillConvexPoly(cut, corners.round().astype(np.int32), colour)
        return cut

    def _image(self, images: Images) -> AnyImage:
        image = images[self.view]
        assert image is not None
        return image

    def _matrix(self, size: tuple[int, int]) -> Floats:
        """`to_image` as a matrix (3, 3)."""
        matrix = np.eye(3)
        matrix[:2, :2] = self.axes(size[1]).T
        matrix[:2, 2] = self.centre - matrix[:2, :2] @ size / 2
        return matrix


def upward(camera: Camera, pixel: Floats) -> Floats:
    """The unit direction (2,) in which a standing person at `pixel` points in the image."""
    ray = camera.directions(pixel)
    if np.hypot(*ray[:2]) < _OVERHEAD_SINE:
        return np.array([0.0, -1.0])
    low, high = camera.project(camera.centre + ray + np.array([[0, 0, 0], [0, 0, 1e-3]]))
    return (high - low) / np.hypot(*(high - low))
