"""The part of a picture that a network looks at."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import cv2
import numpy as np

from kinevox.core.arrays import Floats, Image, Mask
from kinevox.core.camera import Camera
from kinevox.core.image import Picture
from kinevox.detectors.warping import in_colour, in_grey

Images: TypeAlias = Sequence[Picture | None]  # one per view

_GREY = (128, 128, 128)
# The sine of the angle from the vertical within which a line of sight has no usable "up".
_OVERHEAD_SINE = 0.1
# How far two crops of one person may differ, as shares of their height: in place, by about half
# a body's width; in size and turn together, by about 50% or 30 degrees.
_SAME_CENTRE = 0.08
_SAME_UP = 0.25


@dataclass(frozen=True, eq=False)
class Crop:
    """A turned rectangle in one view. Its width follows from the shape of the network's input."""

    view: int
    centre: Floats  # (2,) pixels
    up: Floats  # (2,) pixels from the centre to the middle of the top edge
    erased: tuple[Floats, ...] = ()  # outlines (N, 2) in the picture, painted over in the cut

    @property
    def height(self) -> float:
        return 2 * math.hypot(*self.up.tolist())

    def agrees_with(self, other: "Crop", slack_px: float = 0.0) -> bool:
        """Whether a network would read the same person from both."""
        reach = min(self.height, other.height)
        return bool(
            self.view == other.view
            and np.hypot(*(self.centre - other.centre)) < _SAME_CENTRE * reach + slack_px
            and np.hypot(*(self.up - other.up)) < _SAME_UP * reach
        )

    def drift_to(self, other: "Crop") -> float:
        """How far `other` has moved, grown and turned, as a share of this crop's height."""
        change = np.hypot(*(self.centre - other.centre)) + np.hypot(*(self.up - other.up))
        return float(change) / self.height

    def hides(self, points: Floats) -> Mask:
        """Which points (N, 2) of the picture are painted over."""
        hidden = np.zeros(len(points), bool)
        for outline in self.erased:
            contour = outline.astype(np.float32)
            hidden |= [cv2.pointPolygonTest(contour, xy, False) > 0 for xy in points.tolist()]
        return hidden

    def to_image(self, points: Floats, size: tuple[int, int]) -> Floats:
        """Points (..., 2) in the pixels of a cut of `size` (width, height) to the picture's."""
        x, y = self.up * 2 / size[1]
        return (points - np.divide(size, 2)) @ np.array([[-y, x], [-x, -y]]) + self.centre

    def from_image(self, size: tuple[int, int]) -> Floats:
        """The inverse of `to_image`, as a matrix (3, 3) for homogeneous pixels."""
        return np.linalg.inv(self._matrix(size))

    def cut(self, images: Images, size: tuple[int, int], fill: int = 0) -> Image:
        """The crop's content at `size` (width, height), with `fill` outside the picture."""
        return self.paint(in_colour(self._own(images), self._matrix(size), size, fill), _GREY)

    def brightness(self, images: Images, side: int) -> Image:
        """The square crop's content in grey (side, side), with nothing painted over."""
        return in_grey(self._own(images), self._matrix((side, side)), (side, side))

    def paint(self, cut: Image, colour: tuple[int, int, int]) -> Image:
        """Fill the erased outlines in a cut of this crop, in place."""
        if self.erased:
            matrix = self.from_image((cut.shape[1], cut.shape[0]))
            for outline in self.erased:
                corners = outline @ matrix[:2, :2].T + matrix[:2, 2]
                cv2.fillConvexPoly(cut, corners.round().astype(np.int32), colour)
        return cut

    def _own(self, images: Images) -> Picture:
        picture = images[self.view]
        assert picture is not None
        return picture

    def _matrix(self, size: tuple[int, int]) -> Floats:
        """`to_image` as a matrix (3, 3)."""
        x, y = (self.up * 2 / size[1]).tolist()
        matrix = np.array([[-y, -x, 0], [x, -y, 0], [0, 0, 1]])
        matrix[:2, 2] = self.centre - matrix[:2, :2] @ size / 2
        return matrix


def upward(camera: Camera, pixel: Floats) -> Floats:
    """The unit direction (2,) in which a standing person at `pixel` points in the picture."""
    ray = camera.directions(pixel)
    if np.hypot(*ray[:2]) < _OVERHEAD_SINE:
        return np.array([0.0, -1.0])
    low, high = camera.project(camera.centre + ray + np.array([[0, 0, 0], [0, 0, 1e-3]]))
    return (high - low) / np.hypot(*(high - low))
